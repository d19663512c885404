-- The right operand of `and` and `or` runs only when needed, as a value or as a condition.
local events = {}
local function log(event) events[#events + 1] = tostring(event) end
local function trace(f, ...)
  for _ = 1, 40 do
    events = {}
    f(...)
  end
  return table.concat(events, " ")
end
local function see(name, value) log(name); return value, "extra" end
local function as_value(a, b, c) log(see("a", a) and see("b", b) or see("c", c)) end
print(trace(as_value, 1, 2, 3)) --> a b 2
print(trace(as_value, 1, false, 3)) --> a b c 3
print(trace(as_value, nil, 2, nil)) --> a c nil
local function as_condition(a, b, c)
  if not (see("a", a) or see("b", b)) and see("c", c) then log("yes") else log("no") end
end
print(trace(as_condition, 1, 2, 3)) --> a no
print(trace(as_condition, false, nil, 3)) --> a b c yes
print(trace(as_condition, false, nil, false)) --> a b c no
print(nil or see("d", 4)) --> 4
