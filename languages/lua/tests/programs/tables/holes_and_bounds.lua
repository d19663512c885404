-- Reading a hole or outside an array gives nil, and any integer can be a key.
local function hot(f, ...)
  for _ = 1, 150 do f(...) end
  return f(...)
end
local function get(t, i) return t[i] end
local t = { 10, 20, 30, 40 }
print(hot(get, t, 1), hot(get, t, 4), get(t, 5), get(t, 0), get(t, -1), get(t, (1 << 32) + 1))
--> 10	40	nil	nil	nil	nil
t[2] = nil
print(hot(get, t, 2), get(t, 3)) --> nil	30
t[0], t[-1], t[(1 << 32) + 1], t[math.mininteger], t[math.maxinteger] = "a", "b", "c", "d", "e"
print(get(t, 0), get(t, -1), get(t, (1 << 32) + 1), get(t, math.mininteger), get(t, math.maxinteger))
--> a	b	c	d	e
local queue, head, sum = {}, 1, 0
for tail = 1, 2000 do
  queue[tail] = tail
  if tail % 4 ~= 0 then sum, queue[head], head = sum + queue[head], nil, head + 1 end
end
print(sum, queue[head - 1], queue[head], queue[2000], t[1]) --> 1125750	nil	1501	2000	10
