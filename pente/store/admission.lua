
-- Taking a job in. A reply is a verdict, then any job, then the wake-ups to send.

-- A new job's turn comes this many milliseconds early, so that it passes long-running ones.
local HEAD_START = 10000

local function idempotency_key(owner, digest)
  return digest ~= '' and 'pente:key:' .. owner .. ':' .. digest
end

-- Why a job that needs this many more bytes is not to be made, or nil. It writes nothing.
local function objection(owner, digest, max_jobs, max_bytes, bytes)
  local key = idempotency_key(owner, digest)
  local earlier = key and call('GET', key)
  if earlier and find(earlier) then return {'repeated', describe(find(earlier))} end
  local used, maximum = memory()
  local limit = tonumber(max_bytes)
  if bytes > limit then return {'too_large'} end
  if maximum > 0 then limit = math.min(limit, maximum * 0.9) end
  if used <= limit and bytes > limit then return {'too_large'} end
  local unfinished = call('ZCARD', list_key(owner, 'queued'))
    + call('ZCARD', list_key(owner, 'running'))
  if unfinished >= tonumber(max_jobs) then return {'queue_full'} end
  if used + stat('reserved_bytes') + bytes > limit then return {'memory_full'} end
end

local function add_chunks(id, first, last)
  for chunk = first, last do call('RPUSH', pending_key(id), chunk) end
  count('ready_chunks', last - first + 1)
end

-- Asked before a large job's data is cut up and written.
function operations.consider(owner, digest, max_jobs, max_bytes, bytes)
  return objection(owner, digest, max_jobs, max_bytes, tonumber(bytes)) or {'welcome', live_slots()}
end

-- A small job's data comes as the last arguments, in names and values. A large job's `staged`
-- fields have been written already, with an expiry in case this call never comes. `holding` is
-- for rows that are in storage.
function operations.submit(owner, digest, max_jobs, max_bytes, bytes, id, kind, spec, webhook,
    total, chunks, reserved, ttl, label, fingerprint, holding, staged, ...)
  local refusal = objection(owner, digest, max_jobs, max_bytes, tonumber(bytes))
  if not refusal and call('HLEN', data_key(id)) ~= tonumber(staged) then
    refusal = {'memory_full'}
  end
  holding = holding ~= '' and cjson.decode(holding)
  if not refusal and holding and not can_hold(holding.files) then refusal = {'swept'} end
  if refusal then
    call('UNLINK', data_key(id))
    return refusal
  end

  local key, time, sequence = job_key(id), now(), count('sequence', 1)
  if ... then call('HSET', data_key(id), ...) else call('PERSIST', data_key(id)) end
  call('HSET', key, 'format', FORMAT, 'owner', owner, 'kind', kind, 'spec', spec,
    'status', 'queued', 'sequence', sequence, 'created_at', time, 'ttl', stored_ttl(ttl),
    'label', label, 'reserved', reserved, 'chunks', chunks, 'open_chunks', chunks,
    'count:total', total)
  if webhook == '1' then call('HSET', key, 'webhook', 0, 'webhook_status', 'pending') end
  local idempotency = idempotency_key(owner, digest)
  if idempotency then
    call('SET', idempotency, id)
    call('HSET', key, 'idempotency', idempotency, 'fingerprint', fingerprint)
  end
  index_new(owner, id, sequence, cjson.decode(label))
  call('ZADD', list_key(owner, 'all'), sequence, id)
  call('ZADD', list_key(owner, 'queued'), sequence, id)
  call('ZADD', UNSTARTED, time, id)
  count('reserved_bytes', reserved)
  if holding then hold_rows(id, holding) end
  add_chunks(id, chunks == '0' and PREPARING or 0, chunks - 1)
  local job = {id = id, owner = owner, format = FORMAT, open = true}
  make_ready(job, time - HEAD_START)
  return {'accepted', describe(job), plan_wakeups()}
end
