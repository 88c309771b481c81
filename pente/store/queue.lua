
-- What workers do. A chunk is held by a token, and only its holder's commit counts.

local MAX_LOST_LEASES = 3

local function requeue(job, chunk)
  redis.call('LPUSH', pending_key(job.id), chunk)
  make_ready(job, now(), 1)
end

local function end_chunk(job, chunk)
  close_chunk(job.id, chunk)
  if redis.call('HINCRBY', job_key(job.id), 'open_chunks', -1) == 0 then
    local failed = job.kind == 'fit' and redis.call('HEXISTS', job_key(job.id), 'count:failed') == 1
    finish(job, failed and 'failed' or 'succeeded')
  end
end

local function append(id, field, bytes)
  if bytes ~= '' then
    local earlier = redis.call('HGET', data_key(id), field)
    redis.call('HSET', data_key(id), field, earlier and earlier .. bytes or bytes)
  end
end

define('claim', function(token, lease_ms)
  while true do
    local owner = redis.call('ZRANGE', OWNERS, 0, 0)[1]
    if not owner then return nil end
    local id, time = redis.call('ZRANGE', ready_key(owner), 0, 0)[1], now()
    local job, chunk = find(id), redis.call('LPOP', pending_key(id))
    if redis.call('EXISTS', pending_key(id)) == 1 then
      redis.call('ZADD', ready_key(owner), time, id)
    else
      make_unready{owner = owner, id = id}
    end
    count('ready_chunks', -1)
    if job then
      if job.status == 'queued' then set_status(job, 'running', 'started_at', time) end
      redis.call('HSET', data_key(id), 'token:' .. chunk, token)
      redis.call('ZADD', LEASES, time + lease_ms, id .. ':' .. chunk)
      local data = redis.call('HMGET', data_key(id), 'offsets:' .. chunk, 'checkpoint:' .. chunk)
      return {id, chunk, redis.call('HGET', job_key(id), 'spec'), data[1], data[2]}
    end
  end
end)

-- Returns the job's status, or nil if the token no longer holds the chunk.
define('commit', function(id, chunk, token, used_ms, results, models, history, checkpoint,
    progress, counts)
  if redis.call('HGET', data_key(id), 'token:' .. chunk) ~= token then return nil end
  local job = find(id)
  if not (job and job.open) then return nil end
  append(id, 'results:' .. chunk, results)
  append(id, 'models:' .. chunk, models)
  append(id, 'history', history)
  for name, number in pairs(cjson.decode(counts)) do
    redis.call('HINCRBY', job_key(id), 'count:' .. name, number)
    count('datasets:' .. name, number)
    if name == 'succeeded' or name == 'failed' then
      redis.call('HINCRBY', data_key(id), 'done:' .. chunk, number)
    end
  end
  if checkpoint == '' then
    end_chunk(job, chunk)
  else
    redis.call('HSET', job_key(id), 'progress', progress)
    redis.call('HSET', data_key(id), 'checkpoint:' .. chunk, checkpoint)
    redis.call('HDEL', data_key(id), 'token:' .. chunk, 'lost:' .. chunk)
    redis.call('ZREM', LEASES, id .. ':' .. chunk)
    requeue(job, chunk)
  end
  redis.call('ZADD', OWNERS, 'XX', 'INCR', used_ms, job.owner)
  return job.status
end)

define('wake', wake)

-- Take back an expired lease. Work that keeps losing its worker is given up.
local function recover(job, chunk)
  local data = data_key(job.id)
  redis.call('HDEL', data, 'token:' .. chunk)
  if redis.call('HINCRBY', data, 'lost:' .. chunk, 1) < MAX_LOST_LEASES then
    requeue(job, chunk)
    return 'requeued'
  end
  local datasets = redis.call('HSTRLEN', data, 'offsets:' .. chunk) / 8 - 1
  local left = datasets - (redis.call('HGET', data, 'done:' .. chunk) or 0)
  redis.call('HSET', data, 'abandoned:' .. chunk, 1)
  redis.call('HINCRBY', job_key(job.id), 'count:failed', left)
  count('datasets:failed', left)
  end_chunk(job, chunk)
  return 'abandoned'
end

-- A worker's name ends in its number of slots. It counts as there for `alive_ms` more.
define('sweep', function(worker, alive_ms)
  local time, recovered, slots = now(), {}, 0
  redis.call('ZADD', WORKERS, time + alive_ms, worker)
  redis.call('ZREMRANGEBYSCORE', WORKERS, '-inf', time)
  for _, name in ipairs(redis.call('ZRANGE', WORKERS, 0, -1)) do
    slots = slots + string.match(name, '%d+$')
  end
  redis.call('HSET', STATS, 'slots', slots)
  for _, lease in ipairs(redis.call('ZRANGE', LEASES, '-inf', time, 'BYSCORE')) do
    local id, chunk = string.match(lease, '(.*):(.*)')
    local job = find(id)
    redis.call('ZREM', LEASES, lease)
    if job and job.open then
      local outcome = recover(job, chunk)
      count('leases:' .. outcome, 1)
      recovered[#recovered + 1] = {id, outcome}
    end
  end
  for _, entry in ipairs(redis.call('ZRANGE', EXPIRIES, '-inf', time, 'BYSCORE', 'LIMIT', 0, 2000)) do
    forget(string.match(entry, '(.*):(.*)'))
  end
  wake()
  return recovered
end)

-- Returns the attempt's number and the job. Unless it is settled, it falls due again.
define('claim_webhook', function(lease_ms)
  while true do
    local id = redis.call('ZRANGE', WEBHOOKS, '-inf', now(), 'BYSCORE', 'LIMIT', 0, 1)[1]
    if not id then return nil end
    local job = find(id)
    if job then
      redis.call('ZADD', WEBHOOKS, now() + lease_ms, id)
      return {redis.call('HINCRBY', job_key(id), 'webhook', 1), describe(job)}
    end
    redis.call('ZREM', WEBHOOKS, id)
  end
end)

define('settle_webhook', function(id, outcome, delay_ms)
  count('webhooks:' .. outcome, 1)
  if outcome == 'retried' then
    redis.call('ZADD', WEBHOOKS, 'XX', now() + delay_ms, id)
  else
    redis.call('ZREM', WEBHOOKS, id)
  end
end)
