
-- Whose turn it is, and how many workers to wake.

-- A task that is expected to claim has this many milliseconds before the sweep asks after it.
local EXPECTED_WITHIN = 500

-- Callers take turns by the time that they have used; one who was idle goes first. A caller's
-- jobs take turns by `turn`, lowest first.
local function make_ready(job, turn)
  call('ZADD', ready_key(job.format, job.owner), 'NX', turn, job.id)
  local least = call('ZRANGE', owners_key(job.format), 0, 0, 'WITHSCORES')[2]
  call('ZADD', owners_key(job.format), 'NX', (least or 0) - 0.001, job.owner)
end

local function make_unready(format, owner, id)
  local key = ready_key(format, owner)
  call('ZREM', key, id)
  if call('EXISTS', key) == 0 then call('ZREM', owners_key(format), owner) end
end

local function charge(job, used_ms)
  call('ZADD', owners_key(job.format), 'XX', 'INCR', used_ms, job.owner)
end

-- Of the jobs that head each format's queue, the one with the lowest turn.
local function next_in_turn()
  local first
  for format = 1, FORMAT do
    local owner = call('ZRANGE', owners_key(format), 0, 0)[1]
    if owner then
      local head = call('ZRANGE', ready_key(format, owner), 0, 0, 'WITHSCORES')
      if not first or tonumber(head[2]) < first.turn then
        first = {format = format, owner = owner, id = head[1], turn = tonumber(head[2])}
      end
    end
  end
  return first
end

-- How many chunks this release could claim, counting no further than `most`.
local function count_ready(most)
  local chunks = 0
  for format = 1, FORMAT do
    for _, owner in ipairs(call('ZRANGE', owners_key(format), 0, most - 1)) do
      for _, id in ipairs(call('ZRANGE', ready_key(format, owner), 0, most - 1)) do
        chunks = chunks + call('LLEN', pending_key(id))
        if chunks >= most then return most end
      end
    end
  end
  return chunks
end

-- Tasks that stay block on the bell, with a claim sent behind it. Redis runs that claim before it
-- next syncs its log, so work is accepted and claimed in one sync.
local function ring(tasks)
  local rung = call('LLEN', BELL)
  for _ = rung + 1, tasks do call('LPUSH', BELL, 1) end
  if tasks > rung then call('PEXPIRE', BELL, EXPECTED_WITHIN) end
end

-- There is use for one task for each ready chunk, up to one for each slot. Ring for those that are
-- expected already, and return the IDs of the wake-ups that the caller is to send for the rest.
local function plan_wakeups()
  local wanted = count_ready(math.max(stat('slots'), 1))
  local expected, ids = call('ZCARD', EXPECTED), {}
  ring(math.min(wanted, expected))
  for place = 1, wanted - expected do
    ids[place] = string.format('wakeup-%.0f', count('wakeups', 1))
    call('ZADD', EXPECTED, now() + EXPECTED_WITHIN, ids[place])
  end
  return ids
end
