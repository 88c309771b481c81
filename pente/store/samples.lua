
-- A job's rows in storage. Once it has ended, a sample for plots takes their place.

local UNSAMPLED = 'pente:unsampled'  -- by when a worker may next try
local LENDERS = 'pente:lenders'  -- the dataset whose files each ended job still holds

local function loans_key(dataset) return 'pente:loans:' .. dataset end

-- A job holds its files `until` it has 'ended', or is 'deleted', or their dataset is.
local function hold_rows(id, holding)
  release(id)
  hold(id, holding.files)
  call('HSET', job_key(id), 'holds_until', holding['until'])
end

local function await_sample(id)
  local condition = call('HGET', job_key(id), 'holds_until')
  if not condition or condition == 'deleted' then return end
  call('HDEL', data_key(id), 'order')
  if call('HEXISTS', data_key(id), 'rows') == 0 then
    release(id)
  elseif call('EXISTS', dataset_key(condition)) == 1 then
    call('ZADD', loans_key(condition), 0, id)
    call('HSET', LENDERS, id, condition)
  else
    call('ZADD', UNSAMPLED, 0, id)
  end
end

-- A dataset is gone, so its files must go too.
local function recall_loans(dataset)
  for _, id in ipairs(call('ZRANGE', loans_key(dataset), 0, -1)) do
    call('HDEL', LENDERS, id)
    call('ZADD', UNSAMPLED, 0, id)
  end
  call('UNLINK', loans_key(dataset))
end

local function forget_rows(id)
  if call('EXISTS', holds_key(id)) == 0 then return end
  local lender = call('HGET', LENDERS, id)
  if lender then call('ZREM', loans_key(lender), id) end
  call('HDEL', LENDERS, id)
  call('ZREM', UNSAMPLED, id)
  release(id)
end

-- The ID, spec and number of chunks of a job that is to be sampled, or nil.
function operations.claim_sample(lease_ms)
  local id = call('ZRANGE', UNSAMPLED, 0, now(), 'BYSCORE', 'LIMIT', 0, 1)[1]
  if not id then return nil end
  call('ZADD', UNSAMPLED, now() + lease_ms, id)
  local spec, chunks, format = unpack(call('HMGET', job_key(id), 'spec', 'chunks', 'format'))
  if not spec then forget_rows(id) end
  return spec and tonumber(format) <= FORMAT and {id, spec, chunks}
end

-- Returns 1, or nil if the job is gone or has its sample already.
function operations.keep_sample(id, file, sample)
  if not can_hold({file}) or call('HDEL', data_key(id), 'rows') == 0 then return nil end
  call('HSET', data_key(id), 'sample', sample)
  forget_rows(id)
  hold(id, {file})
  return 1
end
