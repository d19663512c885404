-- A protected call still catches errors after its coroutine has been suspended inside it.
local function ask(tag)
  local answer = coroutine.yield(tag)
  if answer % 7 == 0 then error({ answer }) end
  return answer
end
local caught, handled, sum = 0, 0, 0
local step = coroutine.wrap(function()
  while true do
    local ok, value = xpcall(function()
      local ok, first = pcall(ask, 1)
      if not ok then caught, first = caught + 1, -first[1] end
      return first + ask(2)
    end, function(e) return e[1] end)
    if ok then sum = sum + value else handled = handled + value end
  end
end)
local tags = 0
for i = 1, 1000 do tags = tags + step(i) end
print(tags, caught, handled, sum) --> 1500	71	35287	357428
