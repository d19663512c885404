-- insert, remove, move, concat and unpack work on ranges, and through metamethods.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function fails(f, ...)
  for _ = 1, 30 do assert(not pcall(f, ...)) end
  return (select(2, pcall(f, ...)))
end
local function edit(t)
  table.insert(t, "d")
  table.insert(t, 1, 0.5)
  local removed, last = table.remove(t, 3), table.remove(t)
  table.move(t, 1, 3, 2)
  table.move(t, 3, 4, 2)
  return removed, last, table.concat(t, ","), table.unpack(t, 4, 5)
end
local function proxy(t)
  return setmetatable({}, { __index = t, __newindex = t, __len = function() return #t end })
end
print(hot(function() return edit { 1, 2, 3 } end)) --> 2	d	0.5,1,3,3	3	nil
print(hot(function() return edit(proxy { "a", "b", "c" }) end)) --> b	d	0.5,a,c,c	c	nil
print(table.remove({}), table.remove({ 1 }, 2), #table.concat({ 1 }, ",", 2), table.move({ 7 }, 1, 1, 3, {})[3])
--> nil	nil	0	7
print(fails(function() table.insert({ 1 }, 3, 0) end))
--> table_editing.lua:25: bad argument #2 to 'insert' (position out of bounds)
print(fails(function() table.insert({}, 1, 2, 3) end))
--> table_editing.lua:27: wrong number of arguments to 'insert'
print(fails(function() table.concat { 1, {} } end))
--> table_editing.lua:29: invalid value (table) at index 2 in table for 'concat'
print(fails(function() table.unpack({}, 1, math.maxinteger) end))
--> table_editing.lua:31: too many results to unpack
