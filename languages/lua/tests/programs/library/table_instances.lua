-- A list whose metatable has only `__index` consults that for its holes, and for nothing else.
local asked = {}
local class = { __index = function(_, key) asked[#asked + 1] = key; return "<" .. key .. ">" end }
local list = setmetatable({}, class)
for _, item in ipairs { "a", "b", "c", "d" } do table.insert(list, item) end
print(table.concat(list, ","), #asked) --> a,b,c,d	0
print(table.concat(list, "", 3, 5)) --> cd<5>
list[2] = 2
print(table.concat(list)) --> a2cd

local holed = setmetatable({ "a", nil, "c", "d" }, class)
print(table.concat(holed, " ", 1, 4)) --> a <2> c d
table.insert(holed, 1, "first")
print(rawget(holed, 3), table.concat(asked, " ")) --> <2>	5 2 2
