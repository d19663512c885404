-- An operator's error blames the operand that is at fault, on the operator's line.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function add(a, b) return a + b end
local function join(a, t) return a .. "-" .. t.name end
local function mask(a, b) return a & b end
local function spread(t)
  return t.first *
    2 -
    t.second
end
print(hot(add, 1, 2), hot(join, "a", { name = "b" }), hot(mask, 3, 1), hot(spread, { first = 1, second = 1 }))
--> 3	a-b	1	1
print(pcall(add, nil, 2))
--> false	operand_blame.lua:6: attempt to perform arithmetic on a nil value (local 'a')
print(pcall(add, 1, true))
--> false	operand_blame.lua:6: attempt to perform arithmetic on a boolean value (local 'b')
print(pcall(add, {}, print))
--> false	operand_blame.lua:6: attempt to perform arithmetic on a table value (local 'a')
print(pcall(join, "a", {}))
--> false	operand_blame.lua:7: attempt to concatenate a nil value (field 'name')
print(pcall(join, {}, { name = 1 }))
--> false	operand_blame.lua:7: attempt to concatenate a table value (local 'a')
print(pcall(mask, 1, 0.5))
--> false	operand_blame.lua:8: number (local 'b') has no integer representation
print(pcall(spread, {}))
--> false	operand_blame.lua:10: attempt to perform arithmetic on a nil value (field 'first')
print(pcall(spread, { first = 1 }))
--> false	operand_blame.lua:11: attempt to perform arithmetic on a nil value (field 'second')
print(pcall(function(t) return -t.x end, {}))
--> false	operand_blame.lua:32: attempt to perform arithmetic on a nil value (field 'x')
