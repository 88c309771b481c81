
-- Workers take turns at the webhooks that are due.

-- Returns the attempt's number and the job. Unless it is settled, it falls due again.
function operations.claim_webhook(lease_ms)
  for format = 1, FORMAT do
    local key = webhooks_key(format)
    while true do
      local id = call('ZRANGE', key, '-inf', now(), 'BYSCORE', 'LIMIT', 0, 1)[1]
      if not id then break end
      local job = find(id)
      if job and job.format == format then
        call('ZADD', key, now() + lease_ms, id)
        return {call('HINCRBY', job_key(id), 'webhook', 1), describe(job)}
      end
      call('ZREM', key, id)
      if job then call('ZADD', webhooks_key(job.format), now(), id) end
    end
  end
end

function operations.settle_webhook(id, outcome, delay_ms)
  count('webhooks:' .. outcome, 1)
  if find(id) then
    call('HSET', job_key(id), 'webhook_status', outcome == 'retried' and 'pending' or outcome)
  end
  for format = 1, FORMAT do
    if outcome == 'retried' then
      call('ZADD', webhooks_key(format), 'XX', now() + delay_ms, id)
    else
      call('ZREM', webhooks_key(format), id)
    end
  end
end
