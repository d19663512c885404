-- Errors that are common keep their positions, and close what they pass.
local closed = 0
local closer = setmetatable({}, { __close = function() closed = closed + 1 end })
local function check(n)
  if n % 3 == 0 then error("third") elseif n % 5 == 0 then error({ n }) end
  return n
end
local function guarded(n)
  local _ <close> = closer
  return check(n) + 1
end
local function twice(n) return 2 * check(n) end

local tally = { sum = 0, objects = 0 }
local function note(succeeded, result)
  if succeeded then
    tally.sum = tally.sum + result
  elseif type(result) == "table" then
    tally.objects = tally.objects + result[1]
  else
    result = result:match(":(%d+: .*)")
    tally[result] = (tally[result] or 0) + 1
  end
end
for n = 1, 300 do
  note(pcall(twice, n))
  note(pcall(guarded, n))
  note(xpcall(twice, function(message) return message end, n < 300 and n or nil))
end
print(tally.sum, tally.objects, tally["5: third"], closed) --> 120160	18000	299	300
