-- The transitions that both sides of the store share.

local STATS, OWNERS, LEASES = 'pente:stats', 'pente:ready', 'pente:leases'
local UNSTARTED, EXPIRIES = 'pente:unstarted', 'pente:expiries'
local WEBHOOKS, WORKERS = 'pente:webhooks', 'pente:workers'
local DURATION_BUCKETS = {10, 100, 1000, 10000, 60000, 600000, 3600000}

local function job_key(id) return 'pente:job:' .. id end
local function data_key(id) return 'pente:data:' .. id end
local function pending_key(id) return 'pente:pending:' .. id end
local function ended_key(id) return 'pente:ended:' .. id end
local function ready_key(owner) return 'pente:ready:' .. owner end
local function list_key(owner, status) return 'pente:list:' .. owner .. ':' .. status end

-- Every function runs on a full Redis: each one frees work, or checks for room itself.
local function define(name, callback)
  redis.register_function{
    function_name = NAME .. '_' .. name,
    callback = function(_, arguments) return callback(unpack(arguments)) end,
    flags = {'allow-oom'},
  }
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function stat(name) return tonumber(redis.call('HGET', STATS, name) or 0) end
local function count(name, change) return redis.call('HINCRBY', STATS, name, change) end

-- The fields that transitions need, or nil if the job is gone.
local function find(id)
  local f = redis.call('HMGET', job_key(id), 'owner', 'status', 'sequence', 'kind', 'created_at',
    'ttl', 'reserved', 'chunks', 'idempotency', 'webhook')
  if not f[1] then return nil end
  return {id = id, owner = f[1], status = f[2], sequence = f[3], kind = f[4], created_at = f[5],
    ttl = f[6], reserved = f[7], chunks = f[8], idempotency = f[9], webhook = f[10],
    open = f[2] == 'queued' or f[2] == 'running'}
end

local function set_status(job, status, stamp, time)
  redis.call('ZREM', list_key(job.owner, job.status), job.id)
  redis.call('ZADD', list_key(job.owner, status), job.sequence, job.id)
  redis.call('ZREM', UNSTARTED, job.id)
  redis.call('HSET', job_key(job.id), 'status', status, stamp, time)
  job.status = status
end

-- Keep as many wake-up calls in Celery's queue as could be put to use.
local function wake()
  local wanted = math.min(stat('ready_chunks'), math.max(stat('slots'), 1))
  for _ = redis.call('LLEN', QUEUE) + 1, wanted do
    local message = string.gsub(WAKEUP, '@ID@', 'wakeup-' .. count('wakeups', 1))
    redis.call('LPUSH', QUEUE, message)
  end
end

-- Callers take turns by the time that they have used; one who was idle goes first. A caller's
-- jobs take turns by `turn`, lowest first.
local function make_ready(job, turn, chunks)
  count('ready_chunks', chunks)
  redis.call('ZADD', ready_key(job.owner), 'NX', turn, job.id)
  local least = redis.call('ZRANGE', OWNERS, 0, 0, 'WITHSCORES')[2]
  redis.call('ZADD', OWNERS, 'NX', (least or 0) - 0.001, job.owner)
end

local function make_unready(job)
  redis.call('ZREM', ready_key(job.owner), job.id)
  if redis.call('EXISTS', ready_key(job.owner)) == 0 then redis.call('ZREM', OWNERS, job.owner) end
end

-- Free what a chunk needed only while it ran. Without a sample, its one block is the sample.
local function close_chunk(id, chunk)
  local data = data_key(id)
  redis.call('HDEL', data, 'checkpoint:' .. chunk, 'token:' .. chunk, 'lost:' .. chunk)
  redis.call('ZREM', LEASES, id .. ':' .. chunk)
  if redis.call('HEXISTS', data, 'sample:' .. chunk) == 1 then
    local block = 0
    while redis.call('HDEL', data, 'block:' .. chunk .. ':' .. block) == 1 do block = block + 1 end
  end
end

local function finish(job, status)
  local id, time = job.id, now()
  local expires = time + job.ttl * 1000
  set_status(job, status, 'finished_at', time)
  redis.call('HSET', job_key(id), 'expires_at', expires)
  if status == 'canceled' then
    count('ready_chunks', 0 - redis.call('LLEN', pending_key(id)))
    redis.call('DEL', pending_key(id))
    make_unready(job)
    for chunk = 0, job.chunks - 1 do close_chunk(id, chunk) end
  end
  for _, key in ipairs{job_key(id), data_key(id), job.idempotency or nil} do
    redis.call('PEXPIREAT', key, expires)
  end
  redis.call('ZADD', EXPIRIES, expires, job.owner .. ':' .. id)
  if job.webhook then redis.call('ZADD', WEBHOOKS, time, id) end
  -- Waiters block on this stream, and read the job again at least once a second.
  redis.call('XADD', ended_key(id), '1-1', 'status', status)
  redis.call('PEXPIRE', ended_key(id), 1000)

  count('reserved_bytes', 0 - job.reserved)
  count('jobs:' .. job.kind .. ':' .. status, 1)
  local duration, bucket = time - job.created_at, 'inf'
  for i = #DURATION_BUCKETS, 1, -1 do
    if duration <= DURATION_BUCKETS[i] then bucket = DURATION_BUCKETS[i] end
  end
  count('duration:' .. bucket, 1)
  count('duration_ms', duration)
end

-- Take an ended job out of every index.
local function forget(owner, id)
  for _, status in ipairs{'all', 'succeeded', 'failed', 'canceled'} do
    redis.call('ZREM', list_key(owner, status), id)
  end
  redis.call('ZREM', EXPIRIES, owner .. ':' .. id)
  redis.call('ZREM', WEBHOOKS, id)
end

-- The job's fields, then a single fit's result and labels.
local function describe(job)
  local reply = {job.id, redis.call('HGETALL', job_key(job.id))}
  if job.kind == 'fit' and not job.open then
    reply[3] = redis.call('HMGET', data_key(job.id), 'results:0', 'labels:0')
  end
  return reply
end
