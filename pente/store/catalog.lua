
-- What the API does with jobs. Another caller's job is treated as no job.

-- A page ends early once it has passed over this many jobs, so that Redis is never held for long.
local MAX_PASSED_OVER = 1000

local function find_own(owner, id)
  local job = find(id)
  return job and job.owner == owner and job or nil
end

function operations.read(owner, id)
  local job = find_own(owner, id)
  return job and describe(job)
end

-- Returns the jobs, and where the next page starts if there may be one. Jobs that have expired, or
-- are of a later format, are passed over. So are those with the `label` but another status.
function operations.list(owner, status, before, limit, label)
  local index = label and label_key(owner, redis.sha1hex(label)) or list_key(owner, status)
  local jobs, passed_over = {}, 0
  while passed_over < MAX_PASSED_OVER do
    local id, sequence = unpack(call('ZRANGE', index, '(' .. before, '-inf',
      'BYSCORE', 'REV', 'LIMIT', 0, 1, 'WITHSCORES'))
    if not id then return {jobs, false} end
    local job = find(id)
    if job and job.format <= FORMAT and (status == 'all' or status == job.status) then
      if #jobs == tonumber(limit) then break end
      jobs[#jobs + 1] = describe(job)
    else
      if not job then forget(owner, id) end
      passed_over = passed_over + 1
    end
    before = sequence
  end
  return {jobs, tonumber(before)}
end

-- An empty `ttl` or `label` stays as it is.
function operations.change(owner, id, ttl, label)
  local job = find_own(owner, id)
  if not job or job.format > FORMAT then return job and describe(job) end
  if ttl ~= '' then
    job.ttl = stored_ttl(ttl)
    call('HSET', job_key(id), 'ttl', job.ttl)
    if not job.open then keep(job, now()) end
  end
  if label ~= '' then
    call('HSET', job_key(id), 'label', label)
    unindex_label(owner, id)
    index_label(owner, id, job.sequence, cjson.decode(label))
  end
  return describe(job)
end

function operations.cancel(owner, id)
  local job = find_own(owner, id)
  if job and job.open and job.format <= FORMAT then finish(job, 'canceled') end
  return job and describe(job)
end

function operations.delete(owner, id)
  local job = find_own(owner, id)
  if not job then return 0 end
  if job.open then finish(job, 'canceled') end
  forget(owner, id)
  call('UNLINK', job_key(id), data_key(id), ended_key(id))
  if job.idempotency then call('DEL', job.idempotency) end
  return 1
end
