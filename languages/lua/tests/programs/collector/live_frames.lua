-- Locals, varargs and half-built values survive a collection in a callee.
local weak = setmetatable({}, { __mode = "v" })
local function pause(i)
  if i % 100 == 0 then collectgarbage() end
  return i
end
local function work(i, ...)
  local unused = { i }
  weak[1] = unused
  local built = { { i }, "s" .. i, pause(i), { i }, ... }
  return built[1][1] + #built[2] + built[4][1] + built[5][1] + weak[1][1]
end
local sum = 0
for i = 1, 600 do sum = sum + work(i, { i }) end
print(sum) --> 723492
