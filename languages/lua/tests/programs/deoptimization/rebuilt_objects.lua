-- Each loop runs long enough to be compiled, and then takes a path that has never run.
local function vector(x, y) return {x = x, y = y} end

local function carried(last)
  local sum = vector(0, 0)
  local alias = sum
  for i = 1, 40 do
    sum = vector(sum.x + 1, sum.y + (i == last and 0.5 or 2))
    alias = sum
  end
  return sum.x, sum.y, alias == sum
end
carried(0) carried(0)
print(carried(30)) --> 40	78.5	true

local function swapped(last)
  local a, b = vector(1, 0), vector(2, 0)
  for i = 1, 41 do
    a, b = b, a
    a.y = a.y + i
    if i == last then b = a end
  end
  return a.x, a.y, b.x, b.y, a == b
end
swapped(0)
print(swapped(0)) --> 2	441	1	420	false
print(swapped(39)) --> 2	481	2	481	true

local function cyclic(last)
  for i = 1, 40 do
    local node = {list = {i, i + 0.5, "three"}}
    node.self = node
    local function count(n) if n > 0 then return count(n - 1) end return node end
    if i == last then return count(3).self.list[2], node.self == node, #node.list end
  end
end
cyclic(0) cyclic(0)
print(cyclic(35)) --> 35.5	true	3

local kept
local function sometimes(last)
  local total = 0
  for i = 1, 40 do
    local cell = vector(i, 0)
    if i % last == 0 then kept = cell end
    cell.y = 7
    total = total + cell.x
  end
  return total, kept.x, kept.y
end
sometimes(3) sometimes(3)
print(sometimes(3)) --> 820	39	7

local function spread(last, ...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  if total == last then return ... end
  return total
end
local function lists(last)
  for i = 1, 40 do
    local a, b, c = spread(last, table.unpack {i, 2, 3})
    if b then return a, b, c end
  end
end
lists(0) lists(0)
print(lists(40)) --> 35	2	3

local function counter(last)
  local total = 0
  for i = 1, 40 do
    local n = i
    local function bump() n = n + 1 if n == last then error(bump) end end
    local ok, thrown = pcall(bump)
    if not ok then thrown() end
    total = total + n
  end
  return total
end
counter(0) counter(0)
print(counter(30)) --> 861

-- Garbage that is never allocated still leads to a collection.
local done = false
setmetatable({}, {__gc = function() done = true end})
local garbage
repeat garbage = {} until done
print(done) --> true
