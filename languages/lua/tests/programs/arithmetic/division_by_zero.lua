-- Integer division by zero raises an error, even when its result is unused, but only if reached.
local function quotient(a, b) local _ = a // b; return "done" end
local function remainder(a, b) return a % b end
local function guarded(n, divisor)
  local sum = 0
  for i = 1, n do sum = sum + (divisor ~= 0 and 100 // divisor or i) end
  return sum
end
local sum = 0
for i = 1, 300 do sum = sum + #quotient(i, 3) + remainder(1000, i) + guarded(3, i) end
print(sum, guarded(300, 0)) --> 25476	45150
print(pcall(quotient, 1, 0)) --> false	division_by_zero.lua:2: attempt to divide by zero
print(pcall(remainder, 1, 0)) --> false	division_by_zero.lua:3: attempt to perform 'n%0'
print(pcall(quotient, 1, 0.0)) --> true	done
print(pcall(function() if sum < 0 then return 1 // 0 end end)) --> true
