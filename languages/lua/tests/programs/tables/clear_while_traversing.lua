-- A traversal may clear or update existing entries and still visits each once.
local function build(n)
  local t = {}
  for i = 1, n do t[i], t["k" .. i], t[i + 0.5] = i, i, i end
  return t
end
local function drain(t)
  local visits, sum = 0, 0
  for k, v in pairs(t) do t[k] = v + 0.5 end
  for k, v in next, t do
    t[k] = nil
    visits, sum = visits + 1, sum + v
    if visits == 5 then collectgarbage() end
  end
  return visits, sum, next(t), #t
end
print(drain(build(2))) --> 6	12.0	nil	0
print(drain(build(300))) --> 900	135900.0	nil	0
print(drain { a = 1, b = 2, c = 3 }) --> 3	7.5	nil	0
print(pcall(next, { a = 1 }, "absent")) --> false	invalid key to 'next'
