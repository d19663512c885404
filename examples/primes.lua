-- Counts primes with a sieve. Add --trace-compilation to watch its loops become machine code.
local function count_primes(limit)
  local is_composite, count = {}, 0
  for number = 1, limit do
    is_composite[number] = false
  end
  for number = 2, limit do
    if not is_composite[number] then
      count = count + 1
      for multiple = number * number, limit, number do
        is_composite[multiple] = true
      end
    end
  end
  return count
end

local limit = tonumber(arg[1]) or 10000000
print(("%d primes up to %d"):format(count_primes(limit), limit))
