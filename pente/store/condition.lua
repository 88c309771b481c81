
-- How the store is doing.

-- A sample of each command that jobs need. docs/redis.md gives the ACL that allows them.
local NEEDED = [[BRPOP pente:k 1, DEL pente:k, EXEC, EXISTS pente:k, EXPIRE pente:k 1, GET pente:k,
  HDEL pente:k f, HEXISTS pente:k f, HGET pente:k f, HGETALL pente:k, HINCRBY pente:k f 1,
  HLEN pente:k, HMGET pente:k f, HSET pente:k f v, HSTRLEN pente:k f, INFO, LINDEX pente:k 0,
  LLEN pente:k, LPOP pente:k, LPUSH pente:k v, LREM pente:k 1 v, MULTI, PERSIST pente:k,
  PEXPIRE pente:k 1, PEXPIREAT pente:k 1, PING, RPUSH pente:k v, SADD pente:k v, SET pente:k v,
  TIME, UNLINK pente:k, XADD pente:k * f v, XREAD STREAMS pente:k 0, ZADD pente:k 1 v,
  ZCARD pente:k, ZCOUNT pente:k 0 1, ZPOPMIN pente:k, ZRANGE pente:k 0 1, ZREM pente:k v]]

-- Returns the live workers' slots, and 1 if Redis is over its `maxmemory`. It fails wherever a
-- job would, and so tries the permissions too.
function operations.condition()
  local denied = {}
  for sample in string.gmatch(NEEDED, '[^,]+') do
    local words = {}
    for word in string.gmatch(sample, '%S+') do words[#words + 1] = word end
    if not redis.acl_check_cmd(unpack(words)) then denied[#denied + 1] = words[1] end
  end
  if denied[1] then
    return redis.error_reply('NOPERM The ACL lacks ' .. table.concat(denied, ', ') .. '.')
  end
  local used, maximum = memory()
  return {live_slots(), maximum > 0 and used > maximum and 1 or 0}
end

function operations.measure()
  local oldest, webhooks = call('ZRANGE', UNSTARTED, 0, 0, 'WITHSCORES')[2], 0
  for format = 1, FORMAT do webhooks = webhooks + call('ZCARD', webhooks_key(format)) end
  return {DURATION_BUCKETS, {
    'queued_jobs', call('ZCARD', UNSTARTED), 'queue_age_ms', oldest and now() - oldest or 0,
    'leases', call('ZCARD', LEASES), 'pending_webhooks', webhooks,
    'used_bytes', string.match(call('INFO', 'memory'), '\nused_memory:(%d+)'),
    unpack(call('HGETALL', STATS)),
  }}
end
