-- Nested hot loops keep their counters when an inner one is entered or left mid-run.
local function sweep(switch_at, ...)
  local sum, step, visits = 0, 1, 0
  local function visited() return visits end
  for i = 1, 4 do
    for _, weight in ipairs { ... } do
      local k = 300
      while k > 0 do
        visits = visits + 1
        if visits == switch_at then step = 0.5 end
        sum, k = sum + i * weight * step, k - 1
      end
      for x = 1.0, 0.0, -0.25 do if x == step then sum = sum + 1 end end
    end
  end
  return sum, visited(), ...
end
print(sweep(-1, 1, 2)) --> 9008	2400	1	2
print(sweep(1750, 1, 2)) --> 7055.0	2400	1	2
print(sweep(2400, 3, 4)) --> 21000.0	2400	3	4
