-- A runtime error names the local, upvalue, global, field or method that held the bad value.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local captured = { x = 1 }
config = { size = { x = 1 } }
local function from_local(t) return t.x end
local function from_upvalue() return captured.x end
local function from_global() return config.size.x end
local function store(t) t.size.x = 2 end
local function method(o) return (o:run()) end
print(hot(from_local, captured), hot(from_upvalue), hot(from_global), hot(method, { run = type }))
--> 1	1	1	table
hot(store, config)
captured, config.size = nil, true
print(pcall(from_local, 1))
--> false	variable_names.lua:8: attempt to index a number value (local 't')
print(pcall(from_upvalue))
--> false	variable_names.lua:9: attempt to index a nil value (upvalue 'captured')
print(pcall(from_global))
--> false	variable_names.lua:10: attempt to index a boolean value (field 'size')
print(pcall(store, config))
--> false	variable_names.lua:11: attempt to index a boolean value (field 'size')
config = nil
print(pcall(from_global))
--> false	variable_names.lua:10: attempt to index a nil value (global 'config')
print(pcall(method, {}))
--> false	variable_names.lua:12: attempt to call a nil value (method 'run')
print(pcall(method, nil))
--> false	variable_names.lua:12: attempt to index a nil value (local 'o')
print(pcall(function() undefined() end))
--> false	variable_names.lua:32: attempt to call a nil value (global 'undefined')
print(pcall(function() string.undefined() end))
--> false	variable_names.lua:34: attempt to call a nil value (field 'undefined')
print(pcall(function() ("text")() end))
--> false	variable_names.lua:36: attempt to call a string value (constant 'text')
print(pcall(function() return (function() end)().x end))
--> false	variable_names.lua:38: attempt to index a nil value
