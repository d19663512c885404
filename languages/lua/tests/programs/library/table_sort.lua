-- sort orders by < or by a comparator, whose errors leave the elements all present.
local function shuffled(make)
  local t = {}
  for i = 1, 200 do t[i] = make(i * 77 % 201) end
  return t
end
local function sorted(make, key, less)
  local t = shuffled(make)
  table.sort(t, less)
  for i = 1, 200 do assert(key(t[i]) == i) end
  return key(t[1]), key(t[200])
end
local function same(x) return x end
local meta = { __lt = function(a, b) return a[1] < b[1] end }
print(sorted(same, same)) --> 1	200
print(sorted(function(n) return n % 2 == 0 and n or n + 0.0 end, same)) --> 1.0	200
print(sorted(function(n) return ("%03d"):format(n) end, tonumber)) --> 1	200
print(sorted(same, function(n) return 201 - n end, function(a, b) return a > b end)) --> 1	200
print(sorted(function(n) return setmetatable({ n }, meta) end, function(o) return o[1] end))
--> 1	200
local t, calls = shuffled(same), 0
print(pcall(table.sort, t, function(a, b)
  calls = calls + 1
  if calls == 190 then error("enough", 0) end
  return a < b
end)) --> false	enough
table.sort(t)
for i = 1, 200 do assert(t[i] == i) end
print(pcall(table.sort, { {}, {} })) --> false	attempt to compare two table values
print(pcall(function() table.sort(t, 1) end))
--> false	table_sort.lua:30: bad argument #2 to 'sort' (function expected, got number)
