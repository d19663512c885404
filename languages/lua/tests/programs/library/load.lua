-- load compiles text from a string or a reader, with its own name and environment.
local sum = 0
for i = 1, 100 do sum = sum + load("local a, b = ...; return a * b + " .. i)(i, 2) end
print(sum) --> 15150
local source = "for i = 1, 300 do total = total + i end; return total"
local first, second = { total = 0 }, { total = 0.5 }
print(load(source, "a", "t", first)(), load(source, "b", "t", second)(), first.total, total)
--> 45150	45150.5	45150	nil
print(load(("return 'pie' .. 'ces', 1234"):gmatch("..?"))()) --> pieces	1234
print(pcall(load(source, "=named", "t", {})))
--> false	named:1: attempt to perform arithmetic on a nil value (global 'total')
print(pcall(load("\nerror('x')", "@file.lua"))) --> false	file.lua:2: x
print(pcall(load("error('y')"))) --> false	[string "error('y')"]:1: y
print(load("return 1", "text", "b")) --> nil	attempt to load a text chunk (mode is 'b')
print(load(function() error("reader", 0) end) == nil) --> true
