-- os.date formats a time as C's strftime does, or takes it apart.
local time = 951827696
print(os.date("!%c | %x %X | %F %T %j %a %b %p %Ey %%", time)) --> Tue Feb 29 12:34:56 2000 | 02/29/00 12:34:56 | 2000-02-29 12:34:56 060 Tue Feb PM 00 %
local date = os.date("!*t", time)
print(date.year, date.month, date.day, date.hour, date.min, date.sec, date.wday, date.yday, date.isdst) --> 2000	2	29	12	34	56	3	60	false
print(os.time(os.date("*t", time)) == time, os.difftime(time, time - 5)) --> true	5.0
print(pcall(os.date, "%Q!")) --> false	bad argument #1 to 'os.date' (invalid conversion specifier '%Q!')
print(pcall(os.date, "%c", math.maxinteger)) --> false	date result cannot be represented in this installation
