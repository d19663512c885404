-- The body of table.sort: quicksort, which turns to heapsort where partitions keep coming out
-- uneven. Each function gives false if it finds that `less` is not an order.

local function ascending(a, b) return a < b end

-- Puts a value into the heap of `count` elements after `base`, whose node `hole` is free.
local function sift(list, less, base, count, hole, value)
  while 2 * hole <= count do
    local child = 2 * hole
    local larger = list[base + child]
    if child < count then
      local sibling = list[base + child + 1]
      if less(larger, sibling) then child, larger = child + 1, sibling end
    end
    if not less(value, larger) then break end
    list[base + hole], list[base + child] = larger, value
    hole = child
  end
end

local function heapsort(list, less, base, count)
  for node = count // 2, 1, -1 do sift(list, less, base, count, node, list[base + node]) end
  for last = count, 2, -1 do
    local value = list[base + last]
    list[base + last], list[base + 1] = list[base + 1], value
    sift(list, less, base, last - 1, 1, value)
  end
end

local function order(list, less, i, j)
  local a, b = list[i], list[j]
  if less(b, a) then
    list[i], list[j] = b, a
    return true
  end
end

-- Moves the median of three to its final place, with nothing greater before it and nothing less
-- after it, and gives that place. Ties end where PUC Lua leaves them, which programs' output shows.
local function partition(list, less, low, middle, high)
  local pivot, left, right = list[middle], low, high - 1
  list[middle], list[right] = list[right], pivot
  while true do
    local a, b
    repeat
      if left == high - 1 then return end
      left = left + 1
      a = list[left]
    until not less(a, pivot)
    repeat
      right = right - 1
      b = list[right]
      local is_greater = less(pivot, b)
      if is_greater and right < left then return end
    until not is_greater
    if right < left then
      list[left], list[high - 1] = pivot, a
      return left
    end
    list[left], list[right] = b, a
  end
end

-- `budget` is how many more levels of partitions are allowed.
local function quicksort(list, less, low, high, budget)
  while low < high do
    if budget <= 0 and high - low > 100 then
      heapsort(list, less, low - 1, high - low + 1)
      break
    end
    order(list, less, low, high)
    if high - low == 1 then break end
    local middle = (low + high) // 2
    if not order(list, less, low, middle) then order(list, less, middle, high) end
    if high - low == 2 then break end
    local place = partition(list, less, low, middle, high)
    budget = budget - 1
    if not (place and quicksort(list, less, low, place - 1, budget)) then return false end
    low = place + 1
  end
  return true
end

return function(list, count, less)
  less = less or ascending
  -- A list that already rises all the way needs no work, unless it also falls.
  local rises = count > 3
  for index = 2, rises and count or 0 do
    rises = less(list[index - 1], list[index])
    if not rises then break end
  end
  if rises and not less(list[count], list[1]) then return true end
  local budget = 4
  while count >> (budget // 3) > 0 do budget = budget + 1 end
  return quicksort(list, less, 1, count, budget)
end
