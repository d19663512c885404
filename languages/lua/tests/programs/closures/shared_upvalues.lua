-- Closures of one activation share a variable, and those of different activations do not.
local function counter(n)
  local function add(step) n = n + step end
  local function get() return function() return n end end
  add(1)
  n = n * 10
  return add, get()
end
local add_a, get_a = counter(0)
local add_b, get_b = counter(100)
local function drive(add, get, step)
  local sum = 0
  for _ = 1, 300 do
    add(step)
    sum = sum + get()
  end
  return sum
end
print(drive(add_a, get_a, 1), get_a(), get_b()) --> 48150	310	1010
print(drive(add_b, get_a, 1), get_a(), get_b()) --> 93000	310	1310
print(drive(add_b, get_b, 0.5), get_a(), get_b()) --> 415575.0	310	1460.0
