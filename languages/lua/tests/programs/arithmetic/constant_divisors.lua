-- Compiled code divides by a constant without a division. It must agree with a variable divisor.
local dividends = {0, 1, -1, 6, -6, 7, -7, 8, -8, 12345678901, -12345678901, math.maxinteger, math.mininteger}
local divisors = {1, 2, 3, 7, 8, 10, 641, 1 << 31, (1 << 32) + 1, 1 << 62, math.maxinteger, -2, -3}
local wrong = 0
for _, b in ipairs(divisors) do
  local divide = load(("local a = ... return a // %d, a %% %d, math.fmod(a, %d)"):format(b, b, b))
  for _, a in ipairs(dividends) do
    local quotient, remainder, truncated = divide(a)
    if quotient ~= a // b or remainder ~= a % b or truncated ~= math.fmod(a, b) then wrong = wrong + 1 end
  end
end
print(wrong) --> 0

local function remainder(a, b) return a % b end
for _ = 1, 3 do remainder(1.0, 1.0) end
print(remainder(17.0, 5.0), remainder(-0.0, 5.0), remainder(7.5, 2.0)) --> 2.0	-0.0	1.5
print(remainder(2.0 ^ 63, 10.0), remainder(10.0, 2.0 ^ 63), remainder(-7.0, 2.0)) --> 8.0	10.0	1.0
