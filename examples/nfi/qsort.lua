-- Callbacks: a comparator, and what happens when one fails, yields or calls C itself.
local nfi = require "nfi"
local libc = nfi.eval "default { qsort([int], size_t, size_t, (int *, int *):int):void; abs(int):int; }"
local function sort(list, compare)
  libc.qsort(list, #list, nfi.sizeof "int", compare)
  return list
end
local function ascending(a, b) return a[1] - b[1] end

print(table.concat(sort({ 5, -3, 9, 1, 7 }, ascending), " ")) --> -3 1 5 7 9
print(table.concat(sort({ 5, -3, -9, 1 }, function(a, b) return libc.abs(a[1]) - libc.abs(b[1]) end), " ")) --> 1 -3 5 -9
print(table.concat(sort({ 2, 1, 3 }, function(a, b) return sort({ 1, -1 }, ascending)[1] * (a[1] - b[1]) end), " ")) --> 3 2 1

local numbers = nfi.new("int", 200)
for i = 1, #numbers do numbers[i] = i * 37 % 200 end
sort(numbers, ascending)
print(numbers[1], numbers[100], numbers[200]) --> 0	99	199

local calls, problem = 0, {}
local _, caught = pcall(sort, numbers, function() calls = calls + 1; error(problem) end)
print(calls, caught == problem) --> 1	true
print(pcall(sort, { 2, 1 }, function() return "less" end)) --> false	qsort.lua:5: bad result of a callback (SINT32 expected, got string)
print(coroutine.wrap(pcall)(sort, { 2, 1 }, coroutine.yield)) --> false	attempt to yield across a C-call boundary

-- A callback may run coroutines of its own.
local order = coroutine.wrap(function(a, b) while true do a, b = coroutine.yield(b[1] - a[1]) end end)
print(table.concat(sort({ 1, 3, 2 }, order), " ")) --> 3 2 1

local function endless() sort({ 1, 2 }, endless) end
print((select(2, pcall(endless)):match "stack overflow")) --> stack overflow
print(table.concat(sort({ 2, 1 }, ascending), " ")) --> 1 2
