
-- What the holder of a chunk and its helpers do with shards.

-- `offer` names the shards, and is never the same twice. Returns the wake-ups to send, or nil if
-- the token no longer holds the chunk.
function operations.offer(id, chunk, token, lease_ms, offer, shards, checkpoint)
  local job = find_held(id, chunk, token)
  if not job then return nil end
  withdraw_offer(job, chunk)
  call('HSET', data_key(id), 'offer:' .. chunk, offer, 'shared:' .. chunk, checkpoint)
  call('ZADD', LEASES, now() + lease_ms, id .. ':' .. chunk)
  for _ = 2, tonumber(shards) do call('LPUSH', pending_key(id), ticket(chunk)) end
  count('ready_chunks', shards - 1)
  make_ready(job, now())
  return plan_wakeups()
end

-- Returns the number of the holder's next shard, 0 if all are taken, or nil if it holds no more.
-- With none to take it writes nothing, so the way to the barrier does not wait for the disk.
function operations.take(id, chunk, token, lease_ms)
  local job = find_held(id, chunk, token)
  if not job then return nil end
  local shard = take_shard(job, chunk)
  if shard then call('ZADD', LEASES, now() + lease_ms, id .. ':' .. chunk) end
  return shard or 0
end

-- Sums that come after their offer has ended are discarded.
function operations.deliver(id, chunk, offer, used_ms, ...)
  local job = call('HGET', data_key(id), 'offer:' .. chunk) == offer and find(id)
  count(job and 'shards:delivered' or 'shards:discarded', 1)
  if job then
    call('XADD', sums_key(id, chunk), '*', ...)
    charge(job, used_ms)
  end
end
