"""Web pages and workbooks give the cells that a browser or a spreadsheet shows."""

import io
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEAD = "<tr><th>who<th>AB<th>H"


def said(project, *lines):
    steps = project.data(*lines).steps
    return {step.description: [row.row for row in step.first_rows] for step in steps}


def xlsx(change):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["who", "AB", "H"], ["a", 9, 1], ["b", 8, 2]):
        book.active.append(row)
    change(book)
    book.save(file)
    return file.getvalue()


def ods_cell(value, more=""):
    kind = f'"float" office:value="{value}"' if isinstance(value, int) else '"string"'
    return f"<table:table-cell office:value-type={kind} {more}><text:p>{value}</text:p></table:table-cell>"  # noqa: E501


def ods_row(*cells, more=""):
    written = (cell if str(cell).startswith("<") else ods_cell(cell) for cell in cells)
    return f"<table:table-row {more}>{''.join(written)}</table:table-row>"


def ods(*rows):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            '<office:document-content><table:table table:name="S">'
            f"{ods_row('who', 'AB', 'H')}{''.join(rows)}</table:table></office:document-content>",
        )
    return file.getvalue()


def test_a_repeat_beyond_the_limit_is_refused_before_it_is_laid_out(project):
    many, wide = 'table:number-rows-repeated="900000"', 'table:number-columns-repeated="100"'
    project.write(ods(ods_row("a", 9, 1), ods_row(ods_cell(0, wide), more=many)))
    assert "900,002 rows and 100 columns in sheet S" in project.problem().fact
    project.write(ods(ods_row("a", 9, 1), ods_row(f"<table:table-cell {wide}/>", more=many)))
    assert project.seen("id: who") == [("a", 1, 9)]


def test_a_far_cell_is_named_and_spoils_no_other_sheet(project):
    problem = project.write(xlsx(lambda book: book.active.cell(900_000, 30, " "))).problem()
    assert "reach AD900000" in problem.fact

    def add_sheet(book):
        book.create_sheet("far").cell(2**20, 2**14, "x")
        book.active.cell(900_000, 30).number_format = "0.0"

    assert project.write(xlsx(add_sheet)).rows().y.tolist() == [1, 2]
    assert "did not look at sheet far, which spans too many cells" in said(project)
    assert "XFD1048576" in project.problem(outcome=["value: x"]).fact


def test_spans_beyond_the_limit_are_refused(project):
    project.write(f"<table>{HEAD}<tr>{'<td colspan=1000 rowspan=0>' * 3000}{'<tr>' * 3000}")
    assert "beyond the limit" in project.problem().fact


def test_ods_merges_comments_and_formulas(project):
    merged = ods_cell("a", 'table:number-rows-spanned="2"').replace(
        "<text:p>", "<office:annotation><text:p>check</text:p></office:annotation><text:p>"
    )
    project.write(ods(ods_row(merged, 9, 1), ods_row("<table:covered-table-cell/>", 8, 2)))
    assert project.rows('where: who == "a"').y.tolist() == [1, 2]
    project.write(ods(ods_row("a", 9, '<table:table-cell table:formula="of:=1"/>')))
    assert "save it" in project.problem("fill: {H: 0}").remedy


def excel_xml(*rows):
    cells = "".join(f'<Cell><Data ss:Type="String">{n}</Data></Cell>' for n in ("who", "AB", "H"))
    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    return (
        f'<?xml version="1.0"?><Workbook xmlns={space} xmlns:ss={space}><Worksheet ss:Name="S">'
        f"<Table><Row>{cells}</Row>{''.join(rows)}</Table></Worksheet></Workbook>"
    )


def test_excels_xml_gives_each_cells_own_data(project):
    number = '<ss:Cell{}><ss:Data ss:Type="Number">{}</ss:Data>{}</ss:Cell>'.format
    name = '<Cell ss:MergeDown="1"><Data ss:Type="String"><![CDATA[R&D]]></Data></Cell>'
    first = name + number("", 9, "") + number("", 3, "<Comment><Data>2</Data></Comment>")
    second = number(' ss:Index="2"', 8.0, "") + number("", 1, "")
    rows = f'<ss:Row ss:Index="4">{first}</ss:Row>', f'<Row ss:Hidden="1">{second}</Row>'
    project.write(excel_xml(*rows))
    assert project.seen("id: [who, AB]", "sheet: S") == [("R&D 9", 3, 9), ("R&D 8", 1, 8)]
    assert said(project, "sheet: 1") == {"kept the rows that the workbook hides": [5]}
    project.write(excel_xml(f"<Row>{first}</Row>", f"<Row>{number(' ss:Index="2"', 8, '')}</Row>"))
    assert project.rows("fill: {H: 0}").y.tolist() == [3, 0]


@pytest.mark.parametrize(
    "book",
    [
        xlsx(lambda book: setattr(book.active.row_dimensions[3], "hidden", True)),
        ods(ods_row("a", 9, 1), ods_row("b", 8, 2, more='table:visibility="filter"')),
    ],
    ids=["xlsx", "ods"],
)
def test_filtered_rows_are_read_and_counted(project, book):
    assert project.write(book).rows().y.tolist() == [1, 2]
    assert said(project) == {"kept the rows that the workbook hides": [3]}


def test_a_bare_serial_date_counts_from_the_workbooks_epoch(project):
    def from_1904(book):
        book.epoch = CALENDAR_MAC_1904
        for row, cell in enumerate(["date", 44012, 44013], start=1):
            book.active.cell(row, 1, cell)

    old, file = xlwt.Workbook(), io.BytesIO()
    old.dates_1904, sheet = True, old.add_sheet("S")
    for at, cell in enumerate(["date", "AB", "H", 44012, 9, 1]):
        sheet.write(*divmod(at, 3), cell)
    old.save(file)
    for book in (xlsx(from_1904), file.getvalue()):
        for stated in ("", "dates: {date: serial}"):
            table = project.write(book).rows(stated, rest="model: {curve: date}").table
            assert table.cell("date", 0) == "2024-07-01"


@pytest.mark.parametrize(
    "cell",
    [
        "12<sup>1</sup>",
        "12<sup><a>[3]</a></sup>",
        '<span style="color: red; DISPLAY : none">012</span>12',
        "<b hidden>7</b>12",
        "<i class=key>7</i><i class='key on'>1</i><i class=print>2</i>",
        "<del>9</del><ins>12</ins><!-- 5 --><script>4</script>",
        "12<td class=key>5",
        "12<u style='display: none; visibility: visible'>5</u>",
        "12<u style='visibility: hidden'>5</u>",
    ],
)
def test_what_a_browser_does_not_show_is_not_read(project, cell):
    style = ".key, :odd! {color: red} .key {display: none} .key.on {display: inline}"
    style += "@media print { .x {color: red} .print {display: none} }"
    project.write(
        f"<style>{style}</style><table>{HEAD}<tr><td>a<td>90<td>7<tr><td>b<td>{cell}<td>1"
    )
    assert project.rows().size.tolist() == [90, 12]
    assert [*said(project).values()] == [[3]]


def test_a_pages_hidden_rows_are_left_out_and_counted(project):
    rows = "<tr hidden><td>a<td>9<td>1<tr><td><div>Ty</div><div>Cobb</div><td>8<td>2"
    project.write(f"<div hidden><table>{HEAD}{rows}</table></div>")
    assert project.seen("id: who") == [("Ty Cobb", 2, 8)]
    assert said(project) == {"left out rows that the page hides": [2]}


@pytest.mark.parametrize(
    "table",
    [
        "<tr><th>who<th>x<th>AB<th>H<tr><td rowspan=2 colspan=2>a<td>9<td>1<tr><td>8<td>2",
        f"{HEAD}<tr><td rowspan=0>a<td>9<td>1<tr><td>8<td>2",
        "<thead><tr><th rowspan=3>who<th>AB<th>H<tbody><tr><td>a<td>9<td>1<tr><td>a<td>8<td>2",
        f"<tfoot><tr><td>a<td>8<td>2<thead>{HEAD}<tbody><form><tr><td>a<td>9<td>1</form>",
        "<tr><th>AB<th>H<th>who<tr><td>9<td>1<td rowspan=2>a<tr><td>8<td>2",
    ],
)
def test_spans_follow_the_html_standard(project, table):
    seen = project.write(f"<table>{table}</table>").seen("id: [who, AB]")
    assert seen == [("a 9", 1, 9), ("a 8", 2, 8)]


def test_a_merged_count_is_counted_once_however_it_is_written(project):
    project.write(f"<table>{HEAD}<tr><td>a<td>9000<td rowspan=2>1,200<tr><td>b<td>8000</table>")
    assert project.rows("fill: {H: 0}", 'decimal: "."').y.tolist() == [1200, 0]


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8"])
def test_a_page_states_its_encoding(project, saved_as):
    page = f'<meta charset="windows-1250"><table>{HEAD}<tr><td>Łódź<td>9<td>1</table>'
    assert project.write(page.encode(saved_as)).seen("id: who") == [("Łódź", 1, 9)]
    assert project.data().source.example is None
