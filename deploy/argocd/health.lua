-- The health of every Holdfast kind that has a status follows its Ready condition.
--
-- In a sync with waves, Degraded fails the sync and Suspended holds it for ever. So one failed run
-- and spec.suspend, which leave Ready True, are Healthy, and show in the message. So is a Database
-- that serves with a member down.
local status = obj.status or {}
local generation = obj.metadata.generation

local ready
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "Ready" then
    ready = condition
  end
end

if ready == nil or ready.observedGeneration ~= generation or status.observedGeneration ~= generation then
  return { status = "Progressing", message = "the operator has not seen this spec yet" }
end

local health = { True = "Healthy", False = "Degraded" }
return { status = health[ready.status] or "Progressing", message = status.summary or ready.message }
