-- ipairs stops at the first nil, sees changes made by the body, and respects __index.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function sum(t)
  local total = 0
  for i, v in ipairs(t) do total = total + i * (v or 100) end
  return total
end
print(hot(sum, { 1, 2, 3 }), hot(sum, { 1.5, false }), hot(sum, { 1, nil, 3 }), hot(sum, {}))
--> 14	201.5	1	0
print(hot(sum, setmetatable({ 1, nil, 3 }, { __index = { [2] = 20, [4] = 40 } }))) --> 210
local queue, seen = { 1 }, 0
for i, v in ipairs(queue) do
  seen = seen + v
  queue[i + 1] = i < 300 and 1 or i < 400 and 0.5 or nil
end
print(#queue, seen) --> 400	350.0
for i in ipairs(queue) do seen, queue[351] = i, nil end
print(seen) --> 350
