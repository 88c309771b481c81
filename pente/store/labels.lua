
-- The index of jobs by label. A spec never changes, so a label is a field of the job, as JSON.

local MAX_INDEXED = 1000  -- jobs in one call, so that Redis is never held for long

local function label_key(owner, digest) return 'pente:label:' .. owner .. ':' .. digest end
-- The digest of each job's label, by which an expired job's entry is found.
local function digests_key(owner) return 'pente:labeled:' .. owner end

local function unindex_label(owner, id)
  local digest = call('HGET', digests_key(owner), id)
  if digest then
    call('ZREM', label_key(owner, digest), id)
    call('HDEL', digests_key(owner), id)
  end
end

local function index_label(owner, id, sequence, label)
  if type(label) ~= 'string' then return end
  local digest = redis.sha1hex(label)
  call('ZADD', label_key(owner, digest), sequence, id)
  call('HSET', digests_key(owner), id, digest)
end

-- Format 1 had no index. This counter is the sequence number up to which a caller's jobs are in it.
local function indexed_stat(owner) return 'indexed:' .. owner end

local function unindexed(owner, most)
  local indexed = call('HGET', STATS, indexed_stat(owner)) or 0
  return call('ZRANGE', list_key(owner, 'all'), '(' .. indexed, '+inf', 'BYSCORE',
    'LIMIT', 0, most, 'WITHSCORES')
end

-- Index a job that is about to join its caller's list.
local function index_new(owner, id, sequence, label)
  index_label(owner, id, sequence, label)
  if not unindexed(owner, 1)[1] then call('HSET', STATS, indexed_stat(owner), sequence) end
end

-- Index some of the jobs that the release of format 1 accepted. Returns 1 if there may be more.
function operations.index_labels(owner)
  local entries = unindexed(owner, MAX_INDEXED)
  for i = 1, #entries, 2 do
    local label, spec = unpack(call('HMGET', job_key(entries[i]), 'label', 'spec'))
    if spec and not label then
      index_label(owner, entries[i], entries[i + 1], cjson.decode(spec).label)
    end
  end
  if entries[1] then call('HSET', STATS, indexed_stat(owner), entries[#entries]) end
  return #entries == 2 * MAX_INDEXED
end
