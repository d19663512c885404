-- A message handler sees one frame for the library function that failed, whatever its form.
local function levels()
  local second, third = debug.getinfo(2, "S"), debug.getinfo(3, "S")
  return second.what .. " " .. third.what .. " " .. debug.traceback("", 2):match("\t%[C%]: ([^\n]*)")
end
local function show(f)
  local text
  for _ = 1, 20 do text = select(2, xpcall(f, levels)) end
  print(text)
end
show(function() error("text") end) --> C Lua in function 'error'
show(function() error({}) end) --> C Lua in function 'error'
show(function() string.rep() end) --> C Lua in function 'string.rep'
show(function() next({}, 1) end) --> C Lua in function 'next'
show(function() math.floor({}) end) --> C Lua in function 'math.floor'
show(function() table.sort(1) end) --> C Lua in function 'table.sort'
show(function() return #nil end) --> Lua C in function 'xpcall'
