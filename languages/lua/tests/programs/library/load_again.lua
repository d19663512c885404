-- Each loading of one text gives a function of its own, whatever was loaded before.
local text = "count = (count or 0) + 1; return count, debug.getinfo(1, 'S').source"
local functions = {}
for index = 1, 6 do functions[index] = load(text, "=same", "t", { debug = debug, count = 10 * index }) end
print(functions[5] == functions[6]) --> false
print(functions[5]()) --> 51	=same
print(functions[5]()) --> 52	=same
print(functions[6]()) --> 61	=same
print(load(text, "=other", "t", { debug = debug })()) --> 1	=other
print(load(text, "=same", "b")) --> nil	attempt to load a text chunk (mode is 'b')

local counters = {}
for index = 1, 5 do
  counters[index] = load("local n = ... return function() n = n + 1 return n end")(index)
end
for _ = 1, 20 do counters[4]() end
print(counters[4](), counters[5]()) --> 25	6
