-- Hundreds or thousands of values pass through calls, returns and constructors.
local function range(n, ...)
  if n == 0 then return ... end
  return range(n - 1, n, ...)
end
local function sum(first, ...) return first and first + sum(...) or 0 end
local function framed(...) return "first", ... end
print(sum(range(3)), sum(range(100)), select(-1, framed(range(260)))) --> 6	5050	260
local values = {}
for i = 1, 3000 do values[i] = i end
for _, n in ipairs { 1, 254, 255, 256, 3000 } do
  local copy = { select(2, pcall(framed, table.unpack(values, 1, n))) }
  print(#copy, copy[1], copy[#copy])
end
--> 2	first	1
--> 255	first	254
--> 256	first	255
--> 257	first	256
--> 3001	first	3000
