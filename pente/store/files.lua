
-- Which files in storage are wanted. A file is a draft, then held by datasets and jobs, then loose.

-- Files that nothing holds. A draft's score is when its lease ends, and any other's is 0.
local LOOSE = 'pente:loose'
local HOLDERS = 'pente:holders'  -- how many each file has, which for a draft is 0
local MAX_DELETED = 200

local function holds_key(id) return 'pente:holds:' .. id end

local function is_draft(name) return call('HGET', HOLDERS, name) == '0' end

-- Whether none of these files may have been deleted.
local function can_hold(names)
  for _, name in ipairs(names) do
    if call('HEXISTS', HOLDERS, name) == 0 then return false end
  end
  return true
end

local function hold(id, names)
  for _, name in ipairs(names) do
    call('RPUSH', holds_key(id), name)
    if call('HINCRBY', HOLDERS, name, 1) == 1 then call('ZREM', LOOSE, name) end
  end
end

local function loosen(name)
  call('HDEL', HOLDERS, name)
  call('ZADD', LOOSE, 0, name)
end

-- Let go of every file that a dataset or a job holds.
local function release(id)
  local name = call('LPOP', holds_key(id))
  while name do
    if call('HINCRBY', HOLDERS, name, -1) == 0 then loosen(name) end
    name = call('LPOP', holds_key(id))
  end
end

function operations.begin_draft(name, lease_ms)
  call('HSET', HOLDERS, name, 0)
  call('ZADD', LOOSE, now() + lease_ms, name)
end

function operations.renew_draft(name, lease_ms)
  if is_draft(name) then call('ZADD', LOOSE, now() + lease_ms, name) end
end

-- Returns 1 if nothing holds the file, which its writer is then to delete.
function operations.end_draft(name)
  if tonumber(call('HGET', HOLDERS, name) or 0) > 0 then return nil end
  loosen(name)
  return 1
end

-- Some files to delete. A draft among them has lost its writer, and can no longer be held.
function operations.loose_files()
  local names = call('ZRANGE', LOOSE, 0, now(), 'BYSCORE', 'LIMIT', 0, MAX_DELETED)
  for _, name in ipairs(names) do loosen(name) end
  return names
end

function operations.forget_files(...) call('ZREM', LOOSE, ...) end

local function has_memory(bytes, max_bytes)
  local used, maximum = memory()
  local limit = math.min(tonumber(max_bytes), maximum > 0 and maximum * 0.9 or math.huge)
  return used + stat('reserved_bytes') + bytes <= limit
end

-- Part of a file that is kept in Redis. Returns 1, or nil if there is no room.
function operations.write_field(name, field, bytes, max_bytes)
  if not has_memory(#bytes, max_bytes) then return nil end
  call('HSET', 'pente:file:' .. name, field, bytes)
  return 1
end

local function set_once(key, value)
  call('SET', key, value, 'NX')
  return call('GET', key)
end

-- What a new storage's marker is to hold. Parts that start together must write the same.
function operations.name_storage(proposal) return set_once('pente:storage-name', proposal) end

-- Returns what the marker of this Redis's storage holds.
function operations.adopt_storage(marker) return set_once('pente:storage', marker) end
