
-- Stored datasets. Another caller's is treated as none. A write replies with a verdict, then any
-- dataset.

local DATASET_EXPIRIES = 'pente:dataset-expiries'
local MAX_EXPIRED_DATASETS = 100

local function parts_key(id) return 'pente:parts:' .. id end  -- also each write's fingerprint
local function datasets_key(owner) return 'pente:datasets:' .. owner end
local function upload_key(owner, digest) return 'pente:upload:' .. owner .. ':' .. digest end

local function owns_dataset(owner, id)
  local found, expires = unpack(call('HMGET', dataset_key(id), 'owner', 'expires_at'))
  return found == owner and not (expires and tonumber(expires) <= now())
end

local function describe_dataset(id) return {id, call('HGETALL', dataset_key(id))} end

-- Keep a dataset for its `ttl` from now.
local function keep_dataset(id)
  local ttl = tonumber(call('HGET', dataset_key(id), 'ttl'))
  if ttl == 0 then
    call('HDEL', dataset_key(id), 'expires_at')
    call('ZREM', DATASET_EXPIRIES, id)
  else
    local expires = now() + 1000 * ttl
    call('HSET', dataset_key(id), 'expires_at', expires)
    call('ZADD', DATASET_EXPIRIES, expires, id)
  end
end

local function remove_dataset(id)
  local owner, idempotency = unpack(call('HMGET', dataset_key(id), 'owner', 'idempotency'))
  if idempotency and call('GET', idempotency) == id then call('DEL', idempotency) end
  if owner then call('ZREM', datasets_key(owner), id) end
  call('ZREM', DATASET_EXPIRIES, id)
  call('UNLINK', dataset_key(id), parts_key(id))
  release(id)
  recall_loans(id)
end

-- Why a write is not to be made, or nil. With no `id`, it is to make a dataset. It writes nothing.
local function write_objection(owner, id, digest, fingerprint, max_datasets, max_parts)
  if id ~= '' and not owns_dataset(owner, id) then return {'unknown'} end
  local target, field = id, 'append:' .. digest
  if id == '' then target, field = call('GET', upload_key(owner, digest)), 'upload' end
  local earlier = digest ~= '' and target and owns_dataset(owner, target)
    and call('HGET', parts_key(target), field)
  if earlier then
    return earlier == fingerprint and {'repeated', describe_dataset(target)} or {'conflict'}
  end
  if id == '' then
    return call('ZCARD', datasets_key(owner)) >= tonumber(max_datasets) and {'too_many'} or nil
  end
  local parts, format = unpack(call('HMGET', dataset_key(id), 'parts', 'format'))
  if tonumber(format) > FORMAT then return {'later_format'} end
  if tonumber(parts) >= tonumber(max_parts) then return {'too_many_parts'} end
end

function operations.consider_write(...) return write_objection(...) or {'welcome'} end

local function add_part(id, file, part, rows, bytes)
  call('HSET', parts_key(id), call('HINCRBY', dataset_key(id), 'parts', 1) - 1, part)
  call('HINCRBY', dataset_key(id), 'rows', rows)
  call('HINCRBY', dataset_key(id), 'bytes', bytes)
  hold(id, {file})
  keep_dataset(id)
  return {'accepted', describe_dataset(id)}
end

local function room_objection(file, part, max_redis_bytes)
  if not can_hold({file}) then return {'swept'} end
  if not has_memory(#part, max_redis_bytes) then return {'memory_full'} end
end

function operations.create_dataset(owner, _, digest, fingerprint, max_datasets, max_parts,
    max_redis_bytes, file, part, rows, bytes, columns, id, label, ttl)
  local refusal = write_objection(owner, '', digest, fingerprint, max_datasets, max_parts)
    or room_objection(file, part, max_redis_bytes)
  if refusal then return refusal end
  local sequence = count('dataset_sequence', 1)
  call('HSET', dataset_key(id), 'format', FORMAT, 'owner', owner, 'created_at', now(),
    'label', label, 'ttl', ttl, 'columns', columns)
  call('ZADD', datasets_key(owner), sequence, id)
  if digest ~= '' then
    call('SET', upload_key(owner, digest), id)
    call('HSET', dataset_key(id), 'idempotency', upload_key(owner, digest))
    call('HSET', parts_key(id), 'upload', fingerprint)
  end
  return add_part(id, file, part, rows, bytes)
end

-- `columns` describe the new part, in the dataset's order.
function operations.append_part(owner, id, digest, fingerprint, max_datasets, max_parts,
    max_redis_bytes, file, part, rows, bytes, columns, max_bytes)
  local refusal = write_objection(owner, id, digest, fingerprint, max_datasets, max_parts)
    or room_objection(file, part, max_redis_bytes)
  if refusal then return refusal end
  local stored, size = unpack(call('HMGET', dataset_key(id), 'columns', 'bytes'))
  if size + bytes > tonumber(max_bytes) then return {'too_large'} end
  local all = cjson.decode(stored)
  for place, more in ipairs(cjson.decode(columns)) do
    all[place].missing = all[place].missing + more.missing
    if all[place].type == cjson.null then all[place].type = more.type end
  end
  call('HSET', dataset_key(id), 'columns', cjson.encode(all))
  if digest ~= '' then call('HSET', parts_key(id), 'append:' .. digest, fingerprint) end
  return add_part(id, file, part, rows, bytes)
end

function operations.read_dataset(owner, id)
  return owns_dataset(owner, id) and describe_dataset(id) or nil
end

-- Returns the datasets, and where the next page starts if there is one.
function operations.list_datasets(owner, before, limit, label)
  local found = {}
  while true do
    local id, sequence = unpack(call('ZRANGE', datasets_key(owner), '(' .. before, '-inf',
      'BYSCORE', 'REV', 'LIMIT', 0, 1, 'WITHSCORES'))
    if not id then return {found, false} end
    local its_label, format = unpack(call('HMGET', dataset_key(id), 'label', 'format'))
    if owns_dataset(owner, id) and tonumber(format) <= FORMAT
        and (label == '' or its_label == label) then
      if #found == tonumber(limit) then return {found, tonumber(before)} end
      found[#found + 1] = describe_dataset(id)
    end
    before = sequence
  end
end

-- An empty `label` or `ttl` is left as it is.
function operations.change_dataset(owner, id, label, ttl)
  if not owns_dataset(owner, id) then return nil end
  if label ~= '' then call('HSET', dataset_key(id), 'label', label) end
  if ttl ~= '' then
    call('HSET', dataset_key(id), 'ttl', ttl)
    keep_dataset(id)
  end
  return describe_dataset(id)
end

function operations.delete_dataset(owner, id)
  if not owns_dataset(owner, id) then return 0 end
  remove_dataset(id)
  return 1
end

function operations.expire_datasets()
  local ids = call('ZRANGE', DATASET_EXPIRIES, 0, now(), 'BYSCORE', 'LIMIT', 0, MAX_EXPIRED_DATASETS)
  for _, id in ipairs(ids) do remove_dataset(id) end
end
