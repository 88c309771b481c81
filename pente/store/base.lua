-- Each operation is a script, which scripts.py cuts from these files. Its arguments are its name,
-- the latest format that the caller knows, and then its own. Only definitions start a line.

local FORMAT = tonumber(ARGV[2])
local operations = {}

local STATS, LEASES, WORKERS = 'pente:stats', 'pente:leases', 'pente:workers'
local UNSTARTED, EXPIRIES, EXPECTED = 'pente:unstarted', 'pente:expiries', 'pente:expected'
local BELL = 'pente:bell'

local function job_key(id) return 'pente:job:' .. id end
local function data_key(id) return 'pente:data:' .. id end
local function dataset_key(id) return 'pente:dataset:' .. id end
local function pending_key(id) return 'pente:pending:' .. id end
local function ended_key(id) return 'pente:ended:' .. id end
local function list_key(owner, status) return 'pente:list:' .. owner .. ':' .. status end

-- Each format has queues of its own, so that a worker never meets work that it cannot do.
local function suffix(format) return format > 1 and '@' .. format or '' end
local function owners_key(format) return 'pente:ready' .. suffix(format) end
local function ready_key(format, owner) return owners_key(format) .. ':' .. owner end
local function webhooks_key(format) return 'pente:webhooks' .. suffix(format) end

-- Use this for every command. Left to itself, Redis 7.2 writes -100000000 as -1e+8, which is no
-- integer to HINCRBY. Adding 0 turns -0 into 0.
local function call(...)
  local words = {...}
  for i = 2, #words do
    if type(words[i]) == 'number' then words[i] = string.format('%.17g', words[i] + 0) end
  end
  return redis.call(unpack(words))
end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function stat(name) return tonumber(call('HGET', STATS, name) or 0) end
local function count(name, change) return call('HINCRBY', STATS, name, change) end

-- The bytes that count against `maxmemory`, and that limit, which is 0 if there is none.
local function memory()
  local info = call('INFO', 'memory')
  local used = string.match(info, '\nused_memory:(%d+)')
    - string.match(info, '\nmem_not_counted_for_evict:(%d+)')
  return used, tonumber(string.match(info, '\nmaxmemory:(%d+)'))
end

-- A worker's name ends in its number of slots.
local function live_slots()
  local slots = 0
  for _, worker in ipairs(call('ZRANGE', WORKERS, now(), '+inf', 'BYSCORE')) do
    slots = slots + string.match(worker, '%d+$')
  end
  return slots
end
