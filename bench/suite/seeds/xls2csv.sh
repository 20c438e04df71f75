/usr/bin/python3 - <<'END'
import datetime, xlwt
book = xlwt.Workbook()
sheet = book.add_sheet("Prices")
for row, (name, price) in enumerate([("tea", 2), ("caf\u00e9", 2.75), ("\u0447\u0430\u0439", 1 / 3)]):
    sheet.write(row, 0, name)
    sheet.write(row, 1, price)
sheet.write(3, 0, datetime.date(2020, 1, 1), xlwt.easyxf(num_format_str="DD-MM-YY"))
sheet.write(3, 1, xlwt.Formula("SUM(B1:B3)"))
book.save("prices.xls")
END
