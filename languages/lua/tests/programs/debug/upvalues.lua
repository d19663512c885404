-- Setting and joining upvalues reaches code that has taken them for constants.
local a, b = 1, 100
local function get_a() return a end
local function get_b() return b end
local total = 0
for i = 1, 90000 do
  total = total + get_a()
  if i == 30000 then debug.setupvalue(get_a, 1, 2) end
  if i == 60000 then debug.upvaluejoin(get_a, 1, get_b, 1) end
end
print(total, a, debug.upvalueid(get_a, 1) == debug.upvalueid(get_b, 1), debug.getupvalue(get_a, 1))
--> 3090000	2	true	a	100

-- They are numbered in the order of their first mention.
local function swap() b, total = a, get_a(get_b) end
for index = 1, 5 do io.write(debug.getupvalue(swap, index), index < 5 and " " or "\n") end
--> b total a get_a get_b
