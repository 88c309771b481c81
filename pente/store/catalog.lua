
-- What the API does. Another caller's job is treated as no job.

-- A new job's turn comes this many milliseconds early, so that it passes long-running ones.
local HEAD_START = 10000

local function find_own(owner, id)
  local job = find(id)
  return job and job.owner == owner and job or nil
end

local function has_room(reserved, limit)
  local info = redis.call('INFO', 'memory')
  local maximum = tonumber(string.match(info, '\nmaxmemory:(%d+)'))
  local used = string.match(info, '\nused_memory:(%d+)')
    - string.match(info, '\nmem_not_counted_for_evict:(%d+)')
  if maximum > 0 then limit = math.min(limit, maximum * 0.9) end
  return used + stat('reserved_bytes') + reserved <= tonumber(limit)
end

-- The job's data has been written already, with an expiry in case this call never comes.
define('submit', function(id, owner, format, kind, spec, webhook, total, chunks, fields, reserved,
    ttl, idempotency_key, fingerprint, max_jobs, max_bytes)
  local function refuse(...)
    redis.call('UNLINK', data_key(id))
    return {...}
  end
  local idempotency = idempotency_key ~= '' and 'pente:key:' .. owner .. ':' .. idempotency_key
  local earlier = idempotency and redis.call('GET', idempotency)
  if earlier and find(earlier) then
    if redis.call('HGET', job_key(earlier), 'fingerprint') ~= fingerprint then
      return refuse('conflict')
    end
    return refuse('repeated', describe(find(earlier)))
  end
  local unfinished = redis.call('ZCARD', list_key(owner, 'queued'))
    + redis.call('ZCARD', list_key(owner, 'running'))
  if unfinished >= tonumber(max_jobs) then return refuse('queue_full') end
  if redis.call('HLEN', data_key(id)) ~= tonumber(fields) or not has_room(reserved, max_bytes) then
    return refuse('memory_full')
  end

  local key, time, sequence = job_key(id), now(), count('sequence', 1)
  redis.call('PERSIST', data_key(id))
  redis.call('HSET', key, 'format', format, 'owner', owner, 'kind', kind, 'spec', spec,
    'status', 'queued', 'sequence', sequence, 'created_at', time, 'ttl', ttl, 'reserved', reserved,
    'chunks', chunks, 'open_chunks', chunks, 'count:total', total)
  if webhook == '1' then redis.call('HSET', key, 'webhook', 0) end
  if idempotency then
    redis.call('SET', idempotency, id)
    redis.call('HSET', key, 'idempotency', idempotency, 'fingerprint', fingerprint)
  end
  redis.call('ZADD', list_key(owner, 'all'), sequence, id)
  redis.call('ZADD', list_key(owner, 'queued'), sequence, id)
  redis.call('ZADD', UNSTARTED, time, id)
  count('reserved_bytes', reserved)
  for chunk = 0, chunks - 1 do redis.call('RPUSH', pending_key(id), chunk) end
  local job = find(id)
  make_ready(job, time - HEAD_START, chunks)
  wake()
  return {'accepted', describe(job)}
end)

define('read', function(owner, id)
  local job = find_own(owner, id)
  return job and describe(job)
end)

define('list', function(owner, status, before, limit)
  local jobs = {}
  while #jobs < tonumber(limit) do
    local next = redis.call('ZRANGE', list_key(owner, status), '(' .. before, '-inf', 'BYSCORE',
      'REV', 'LIMIT', 0, 1, 'WITHSCORES')
    if not next[1] then break end
    local job = find(next[1])
    if job then jobs[#jobs + 1] = describe(job) else forget(owner, next[1]) end
    before = next[2]
  end
  return jobs
end)

define('cancel', function(owner, id)
  local job = find_own(owner, id)
  if job and job.open then finish(job, 'canceled') end
  return job and describe(job)
end)

define('delete', function(owner, id)
  local job = find_own(owner, id)
  if not job then return 0 end
  if job.open then finish(job, 'canceled') end
  forget(owner, id)
  redis.call('UNLINK', job_key(id), data_key(id), ended_key(id))
  if job.idempotency then redis.call('DEL', job.idempotency) end
  return 1
end)

define('slots', function()
  local slots = 0
  for _, worker in ipairs(redis.call('ZRANGE', WORKERS, now(), '+inf', 'BYSCORE')) do
    slots = slots + string.match(worker, '%d+$')
  end
  return slots
end)

define('measure', function()
  local oldest = redis.call('ZRANGE', UNSTARTED, 0, 0, 'WITHSCORES')[2]
  return {DURATION_BUCKETS, {
    'queued_jobs', redis.call('ZCARD', UNSTARTED), 'queue_age_ms', oldest and now() - oldest or 0,
    'leases', redis.call('ZCARD', LEASES), 'pending_webhooks', redis.call('ZCARD', WEBHOOKS),
    'used_bytes', string.match(redis.call('INFO', 'memory'), '\nused_memory:(%d+)'),
    unpack(redis.call('HGETALL', STATS)),
  }}
end)
