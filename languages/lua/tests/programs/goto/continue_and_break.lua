-- goto continues or leaves nested loops, and break leaves only the innermost.
local function search(limit)
  local sum = 0
  for i = 1, 30 do
    for j = 1, 30 do
      if j > i then break end
      if (i + j) % 3 == 0 then goto next_column end
      if i % 7 == 0 then goto next_row end
      if sum > limit then goto done end
      local product = i * j
      sum = sum + product
      ::next_column::
    end
    sum = sum + 1
    ::next_row::
  end
  sum = -sum
  ::done::
  return sum
end
print(search(1e9), search(1e9), search(5000), search(0)) --> -62992	-62992	5086	2
local n, odd = 0, 0
repeat
  local last = n >= 400
  n = n + 1
  if n % 2 == 0 then goto continue end
  odd = odd + 1
  ::continue::
until last
print(n, odd) --> 401	201
