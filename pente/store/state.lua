
-- The transitions that both sides of the store share.

local DURATION_BUCKETS = {10, 100, 1000, 10000, 60000, 600000, 3600000}
-- A job whose rows a worker must first convert and group has no chunk yet but this one.
local PREPARING = -1

-- The fields that transitions need, or nil if the job is gone.
local function find(id)
  local f = call('HMGET', job_key(id), 'owner', 'status', 'sequence', 'kind', 'created_at',
    'ttl', 'reserved', 'chunks', 'idempotency', 'webhook', 'format')
  if not f[1] then return nil end
  return {id = id, owner = f[1], status = f[2], sequence = f[3], kind = f[4], created_at = f[5],
    ttl = f[6], reserved = f[7], chunks = f[8], idempotency = f[9], webhook = f[10],
    format = tonumber(f[11]), open = f[2] == 'queued' or f[2] == 'running'}
end

local function set_status(job, status, stamp, time)
  call('ZREM', list_key(job.owner, job.status), job.id)
  call('ZADD', list_key(job.owner, status), job.sequence, job.id)
  call('ZREM', UNSTARTED, job.id)
  call('HSET', job_key(job.id), 'status', status, stamp, time)
  job.status = status
end

-- Free what a chunk needed only while it ran. Without a sample, its one block is the sample.
local function close_chunk(job, chunk)
  local id, data = job.id, data_key(job.id)
  withdraw_offer(job, chunk)
  call('HDEL', data, 'checkpoint:' .. chunk, 'token:' .. chunk, 'lost:' .. chunk,
    'excused:' .. chunk, 'places:' .. chunk)
  call('ZREM', LEASES, id .. ':' .. chunk)
  if call('HEXISTS', data, 'sample:' .. chunk) == 1 then
    local block = 0
    while call('HDEL', data, 'block:' .. chunk .. ':' .. block) == 1 do block = block + 1 end
  end
end

-- What to store for a `ttl`. The release of format 1 would take 0 to mean that the job expires as
-- it ends, so it is given centuries instead.
local FOREVER = 2 ^ 33
local function stored_ttl(ttl) return tonumber(ttl) == 0 and FOREVER or tonumber(ttl) end

-- Keep an ended job for its `ttl` from this time.
local function keep(job, time)
  local id, expires, expires_ever = job.id, time + job.ttl * 1000, tonumber(job.ttl) ~= FOREVER
  for _, key in ipairs{job_key(id), data_key(id), job.idempotency or nil} do
    if expires_ever then call('PEXPIREAT', key, expires) else call('PERSIST', key) end
  end
  if expires_ever then
    call('HSET', job_key(id), 'expires_at', expires)
    call('ZADD', EXPIRIES, expires, job.owner .. ':' .. id)
  else
    call('HDEL', job_key(id), 'expires_at')
    call('ZREM', EXPIRIES, job.owner .. ':' .. id)
  end
end

local function finish(job, status)
  local id, time = job.id, now()
  set_status(job, status, 'finished_at', time)
  if status == 'canceled' then
    count('ready_chunks', 0 - call('LLEN', pending_key(id)))
    call('DEL', pending_key(id))
    make_unready(job.format, job.owner, id)
    for chunk = PREPARING, job.chunks - 1 do close_chunk(job, chunk) end
  end
  keep(job, time)
  await_sample(id)
  if job.webhook then call('ZADD', webhooks_key(job.format), time, id) end
  -- Waiters block on this stream, and read the job again at least once a second.
  call('XADD', ended_key(id), '1-1', 'status', status)
  call('PEXPIRE', ended_key(id), 1000)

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
    call('ZREM', list_key(owner, status), id)
  end
  call('ZREM', EXPIRIES, owner .. ':' .. id)
  unindex_label(owner, id)
  forget_rows(id)
  for format = 1, FORMAT do call('ZREM', webhooks_key(format), id) end
end

-- The job's fields, then a single fit's result and labels.
local function describe(job)
  local reply = {job.id, call('HGETALL', job_key(job.id))}
  if job.kind == 'fit' and not job.open then
    reply[3] = call('HMGET', data_key(job.id), 'results:0', 'labels:0')
  end
  return reply
end
