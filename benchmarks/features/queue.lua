-- Uses a table as a queue.
local queue, first, last, total = {}, 1, 0, 0
for i = 1, 5000000 do
  last = last + 1
  queue[last] = i
  if last - first > 100 then total, queue[first], first = total + queue[first], nil, first + 1 end
end
print(total)
