
-- What every worker does twice a second, so that recovery needs no one process.

local MAX_LOST_LEASES = 3
local MAX_FORGOTTEN = 2000

local function split(entry) return string.match(entry, '(.*):(.*)') end

-- Count a worker as there for `alive_ms` more. Returns when it last was counted, or 0.
local function announce(worker, slots, alive_ms, time)
  local entries, last = call('ZRANGE', WORKERS, 0, -1, 'WITHSCORES'), 0
  for i = 1, #entries, 2 do
    local name, until_ms = split(entries[i]), tonumber(entries[i + 1])
    if name == worker then last = until_ms - alive_ms end
    if name == worker or until_ms <= time then call('ZREM', WORKERS, entries[i]) end
  end
  if tonumber(alive_ms) > 0 then call('ZADD', WORKERS, time + alive_ms, worker .. ':' .. slots) end
  call('HSET', STATS, 'slots', live_slots())
  return last
end

-- Each start of Redis has a random ID, whose first digits serve as a number.
local function has_restarted()
  local run = tonumber(string.match(call('INFO', 'server'), '\nrun_id:(%x%x%x%x%x%x%x)'), 16) + 1
  local earlier = stat('run')
  if run ~= earlier then call('HSET', STATS, 'run', run) end
  return earlier > 0 and run ~= earlier
end

-- The store was away, so it is no fault of the work if a lease that is held now runs out.
local function excuse_leases()
  for _, entry in ipairs(call('ZRANGE', LEASES, 0, -1)) do
    local id, chunk = split(entry)
    local token = call('HGET', data_key(id), 'token:' .. chunk)
    if token then call('HSET', data_key(id), 'excused:' .. chunk, token) end
  end
end

-- Take back an expired lease. Work that keeps losing its worker is given up.
local function recover(job, chunk)
  local data = data_key(job.id)
  local token, excused = unpack(call('HMGET', data, 'token:' .. chunk, 'excused:' .. chunk))
  call('HDEL', data, 'token:' .. chunk, 'excused:' .. chunk)
  if token == excused or call('HINCRBY', data, 'lost:' .. chunk, 1) < MAX_LOST_LEASES then
    requeue(job, chunk)
    return 'requeued'
  end
  if tonumber(chunk) == PREPARING then
    fail_unprepared(job)
    return 'abandoned'
  end
  local datasets = call('HSTRLEN', data, 'offsets:' .. chunk) / 8 - 1
  local left = datasets - (call('HGET', data, 'done:' .. chunk) or 0)
  call('HSET', data, 'abandoned:' .. chunk, 1)
  call('HINCRBY', job_key(job.id), 'count:failed', left)
  count('datasets:failed', left)
  end_chunk(job, chunk)
  return 'abandoned'
end

-- A later format's leases are left for the workers that know it.
local function recover_expired(time)
  local recovered = {}
  for _, entry in ipairs(call('ZRANGE', LEASES, '-inf', time, 'BYSCORE')) do
    local id, chunk = split(entry)
    local job = find(id)
    if not (job and job.open) then
      call('ZREM', LEASES, entry)
    elseif job.format <= FORMAT then
      call('ZREM', LEASES, entry)
      local outcome = recover(job, chunk)
      count('leases:' .. outcome, 1)
      recovered[#recovered + 1] = {id, outcome}
    end
  end
  return recovered
end

-- Returns the leases taken back, and the wake-ups to send. `waiting` wake-ups are in Celery's
-- queue, so any further ones that are overdue were lost. A worker whose last sweep was more than
-- `longest_gap_ms` ago could not reach the store meanwhile.
function operations.sweep(worker, slots, alive_ms, waiting, longest_gap_ms)
  local time = now()
  local gap = time - announce(worker, slots, alive_ms, time)
  if has_restarted() or gap > (tonumber(longest_gap_ms) or math.huge) then excuse_leases() end
  local recovered = recover_expired(time)
  local expired = call('ZRANGE', EXPIRIES, '-inf', time, 'BYSCORE', 'LIMIT', 0, MAX_FORGOTTEN)
  for _, entry in ipairs(expired) do forget(split(entry)) end
  local lost = call('ZCOUNT', EXPECTED, '-inf', time) - waiting
  if lost > 0 then call('ZPOPMIN', EXPECTED, lost) end
  return {recovered, plan_wakeups()}
end
