
-- What workers do. A chunk is held by a token, and only its holder's commit counts.

-- A first block of up to this many bytes comes with its claim, which saves a round trip.
local SMALL_BLOCK = 2 ^ 15

local function requeue(job, chunk)
  withdraw_offer(job, chunk)
  call('LPUSH', pending_key(job.id), chunk)
  count('ready_chunks', 1)
  make_ready(job, now())
end

local function end_chunk(job, chunk)
  close_chunk(job, chunk)
  if call('HINCRBY', job_key(job.id), 'open_chunks', -1) == 0 then
    local failed = job.kind == 'fit' and call('HEXISTS', job_key(job.id), 'count:failed') == 1
    finish(job, failed and 'failed' or 'succeeded')
  end
end

local function append(id, field, bytes)
  if bytes and bytes ~= '' then
    local earlier = call('HGET', data_key(id), field)
    call('HSET', data_key(id), field, earlier and earlier .. bytes or bytes)
  end
end

-- The reply to a claim: what a chunk's holder and a helper both need, then the rest.
local function claimed(job, chunk, checkpoint, ...)
  local details = call('HMGET', data_key(job.id), 'offsets:' .. chunk, 'held_out:' .. chunk,
    'done:' .. chunk, 'first_row:' .. chunk)
  return {job.id, chunk, call('HGET', job_key(job.id), 'spec'), details, checkpoint, ...}
end

local function lease(job, chunk, token, lease_ms)
  local id, time = job.id, now()
  call('LPOP', pending_key(id))
  count('ready_chunks', -1)
  local has_more = call('EXISTS', pending_key(id)) == 1
  if job.format < FORMAT then  -- what this worker commits, an earlier release could not read
    make_unready(job.format, job.owner, id)
    job.format = FORMAT
    call('HSET', job_key(id), 'format', FORMAT)
    if has_more then make_ready(job, time) end
  elseif has_more then
    call('ZADD', ready_key(job.format, job.owner), time, id)
  else
    make_unready(job.format, job.owner, id)
  end
  if job.status == 'queued' then set_status(job, 'running', 'started_at', time) end
  call('HSET', data_key(id), 'token:' .. chunk, token)
  call('ZADD', LEASES, time + lease_ms, id .. ':' .. chunk)
  local checkpoint = call('HGET', data_key(id), 'checkpoint:' .. chunk)
  local block = 'block:' .. chunk .. ':0'
  local is_small = not checkpoint and call('HSTRLEN', data_key(id), block) <= SMALL_BLOCK
  return claimed(job, chunk, checkpoint, 'chunk', spare_slots(),
    is_small and call('HGET', data_key(id), block))
end

-- A helper that has just read a shard of the same offer still has its checkpoint.
local function help(job, chunk, known_offer)
  local data, shard = data_key(job.id), take_shard(job, chunk)
  call('ZADD', ready_key(job.format, job.owner), 'XX', now(), job.id)
  local offer = call('HGET', data, 'offer:' .. chunk)
  local checkpoint = offer ~= known_offer and call('HGET', data, 'shared:' .. chunk)
  return claimed(job, chunk, checkpoint, 'shard', offer, shard)
end

local function claim_next(token, lease_ms, max_checkpoint, known_offer)
  for head in next_in_turn do
    local job, chunk = find(head.id), call('LINDEX', pending_key(head.id), 0)
    if job and chunk and job.format == head.format then
      local shared = ticket_chunk(chunk)
      if shared then return not max_checkpoint and help(job, shared, known_offer) end
      local size = max_checkpoint and call('HSTRLEN', data_key(job.id), 'checkpoint:' .. chunk)
      if size and (size > max_checkpoint or tonumber(chunk) == PREPARING) then return nil end
      return lease(job, chunk, token, lease_ms)
    end
    -- The release of format 1 knows one queue, and puts every job that it takes back in that.
    make_unready(head.format, head.owner, head.id)
    if job and chunk then make_ready(job, head.turn) end
  end
end

-- A task that finds nothing, and `stays` to ask again, is expected like one that was sent for.
-- Its time is rounded, so that asking again seldom writes.
function operations.claim(token, lease_ms, task, stays, max_checkpoint, known_offer)
  local reply = claim_next(token, lease_ms, tonumber(max_checkpoint), known_offer)
  if not reply and stays == '1' then
    call('ZADD', EXPECTED, (math.ceil(now() / EXPECTED_WITHIN) + 1) * EXPECTED_WITHIN, task)
  else
    call('ZREM', EXPECTED, task)
  end
  return reply
end

-- A task will not ask again. Returns the wake-ups to send in its place.
function operations.leave(task)
  call('ZREM', EXPECTED, task)
  return plan_wakeups()
end

local function find_held(id, chunk, token)
  local job = call('HGET', data_key(id), 'token:' .. chunk) == token and find(id)
  return job and job.open and job
end

-- Give up a chunk, through no fault of its own.
function operations.hand_back(id, chunk, token)
  local job = find_held(id, chunk, token)
  if not job then return end
  call('HDEL', data_key(id), 'token:' .. chunk)
  call('ZREM', LEASES, id .. ':' .. chunk)
  requeue(job, chunk)
end

-- Work can start again, and estimates of what is left change, so the highest fraction is kept.
local function report(id, progress, fraction)
  local highest, earlier = unpack(call('HMGET', job_key(id), 'fraction', 'progress'))
  highest = highest or earlier and cjson.decode(earlier).fraction
  call('HSET', job_key(id), 'progress', progress,
    'fraction', math.max(tonumber(highest) or 0, tonumber(fraction)))
end

-- Keep a chunk for longer, without saving it. Returns the spare slots, or nil if the token no
-- longer holds it.
function operations.renew(id, chunk, token, used_ms, progress, fraction, lease_ms)
  local job = find_held(id, chunk, token)
  if not job then return nil end
  call('ZADD', LEASES, now() + lease_ms, id .. ':' .. chunk)
  if progress ~= '{}' then report(id, progress, fraction) end
  charge(job, used_ms)
  return spare_slots()
end

-- Returns the job's status, or nil if the token no longer holds the chunk. A chunk's first results
-- and models may instead have been written just before, in the same transaction, unless it had some.
function operations.commit(id, chunk, token, used_ms, progress, fraction, history, checkpoint,
    counts, restarted, results, models)
  local job = find_held(id, chunk, token)
  if not job then
    if not results and call('HEXISTS', data_key(id), 'done:' .. chunk) == 0 then
      call('HDEL', data_key(id), 'results:' .. chunk, 'models:' .. chunk)
    end
    return nil
  end
  if restarted == '1' then call('HDEL', data_key(id), 'history') end
  append(id, 'results:' .. chunk, results)
  append(id, 'models:' .. chunk, models)
  append(id, 'history', history)
  for name, number in pairs(cjson.decode(counts)) do
    call('HINCRBY', job_key(id), 'count:' .. name, number)
    count('datasets:' .. name, number)
    if name == 'succeeded' or name == 'failed' then
      call('HINCRBY', data_key(id), 'done:' .. chunk, number)
    end
  end
  if checkpoint == '' then
    end_chunk(job, chunk)
  else
    report(id, progress, fraction)
    call('HSET', data_key(id), 'checkpoint:' .. chunk, checkpoint)
    call('HDEL', data_key(id), 'token:' .. chunk, 'lost:' .. chunk)
    call('ZREM', LEASES, id .. ':' .. chunk)
    requeue(job, chunk)
  end
  charge(job, used_ms)
  return job.status
end
