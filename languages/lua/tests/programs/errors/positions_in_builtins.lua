-- A library function that breaks a rule of the language gives no position and names no variable.
local function show(f) print((select(2, pcall(f)):gsub("^.-:%d+: ", "HERE: "))) end
local cycle = {}
setmetatable(cycle, { __index = cycle })
show(function() rawset({}, nil, 1) end) --> table index is nil
show(function() rawset({}, 0 / 0, 1) end) --> table index is NaN
show(function() table.sort({ 1, "a", 2 }) end) --> attempt to compare string with number
show(function() table.unpack(1, 1, 1) end) --> attempt to index a number value
show(function() table.unpack(1) end) --> attempt to get length of a number value
show(function() for _ in ipairs(1) do end end) --> attempt to index a number value
show(function() table.concat(cycle, "", 1, 1) end) --> '__index' chain too long; possible loop
show(function() tostring(setmetatable({}, { __tostring = 1 })) end) --> attempt to call a number value
show(function() print(setmetatable({}, { __tostring = 1 })) end) --> attempt to call a number value
-- The library's own complaints, and the same faults in Lua code, have one.
show(function() table.concat({ {} }) end) --> HERE: invalid value (table) at index 1 in table for 'concat'
show(function() ({})[nil] = 1 end) --> HERE: table index is nil
show(function() return 1 < "a" end) --> HERE: attempt to compare number with string
