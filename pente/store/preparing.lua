
-- A worker converts and groups a job's stored rows, and then gives the job its chunks.

-- Save some of the chunks' fields. Returns the live workers' slots, or nil if the job is not held.
function operations.stage(id, token, ...)
  if not find_held(id, PREPARING, token) then return nil end
  if ... then call('HSET', data_key(id), ...) end
  return live_slots()
end

local function fail_unprepared(job)
  close_chunk(job, PREPARING)
  call('HDEL', data_key(job.id), 'rows')
  finish(job, 'failed')
end

function operations.refuse(id, token, failure)
  local job = find_held(id, PREPARING, token)
  if not job then return nil end
  call('HSET', job_key(id), 'error', failure)
  fail_unprepared(job)
  return 1
end

-- Returns a verdict, then the wake-ups to send. Until this call, the job shows no `starts`.
function operations.plan(id, token, spec, total, chunks, reserved, max_bytes, holding, starts, rows)
  local job = find_held(id, PREPARING, token)
  holding = holding ~= '' and cjson.decode(holding) or {files = {}, ['until'] = 'deleted'}
  if not job or not can_hold(holding.files) then return {'lost'} end
  if not has_memory(tonumber(reserved), max_bytes) then return {'memory_full'} end
  close_chunk(job, PREPARING)
  hold_rows(id, holding)
  call('HDEL', data_key(id), 'order')
  call('HSET', data_key(id), 'starts', starts, 'rows', rows)
  call('HSET', job_key(id), 'spec', spec, 'reserved', reserved, 'chunks', chunks,
    'open_chunks', chunks, 'count:total', total)
  count('reserved_bytes', reserved)
  add_chunks(id, 0, chunks - 1)
  make_ready(job, now())
  return {'planned', plan_wakeups()}
end
