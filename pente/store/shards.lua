
-- Sharing out one pass over a large dataset. The chunk's holder offers shards, which are runs of
-- segments. It takes them itself until none is left, and waits at a barrier for the others' sums.
-- Each shard that waits is a ticket among the job's pending chunks, so it takes its turn like one.
-- A helper needs no lease: the holder reads whatever does not come back.

local function ticket(chunk) return '+' .. chunk end
local function ticket_chunk(entry) return string.match(entry, '^%+(.*)') end
local function sums_key(id, chunk) return 'pente:sums:' .. id .. ':' .. chunk end

-- Remove this many of a chunk's tickets, or all for 0. Returns how many there were.
local function remove_tickets(job, chunk, most)
  local removed = call('LREM', pending_key(job.id), most, ticket(chunk))
  if removed > 0 then
    count('ready_chunks', 0 - removed)
    if call('EXISTS', pending_key(job.id)) == 0 then make_unready(job.format, job.owner, job.id) end
  end
  return removed
end

-- The number of the next shard, which the caller is to read. The first is the holder's.
local function take_shard(job, chunk)
  return remove_tickets(job, chunk, 1) == 1
    and call('HINCRBY', data_key(job.id), 'taken:' .. chunk, 1)
end

local function withdraw_offer(job, chunk)
  local data = data_key(job.id)
  if call('HDEL', data, 'offer:' .. chunk, 'shared:' .. chunk, 'taken:' .. chunk) > 0 then
    remove_tickets(job, chunk, 0)
    call('UNLINK', sums_key(job.id, chunk))
  end
end

-- How many slots have no chunk to run, and so could read shards.
local function spare_slots()
  return math.max(stat('slots') - call('ZCARD', LEASES) - stat('ready_chunks'), 0)
end
