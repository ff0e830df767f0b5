"""Every reader on its files as people save them: each layout in each byte form gives the clean result."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from functools import partial

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from polyprobe import InputError, data, nli, studies
from polyprobe.config import load_catalog, load_profile
from polyprobe.config.downloads import locate


def zipped(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"folder/{number}.txt", content)
        archive.writestr("__MACOSX/folder/._0.txt", b"\0\5")
    return buffer.getvalue()


BYTES = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "blank-lines-at-end": lambda text: (text + "\n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "zip": lambda text: zipped(text.encode("utf-16")),
}


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def excel_tabs(rows):
    quoted = [['"' + c.replace('"', '""') + '"' if set(c) & set('",') else c for c in row] for row in rows]
    return "".join("\t".join(row) + "\n" for row in quoted)


WRITERS = {
    "commas": delimited,
    "semicolons": partial(delimited, delimiter=";"),
    "quoted-tabs": partial(delimited, delimiter="\t"),
    "excel-tabs": excel_tabs,
    "bare-tabs": lambda rows: "".join("\t".join(row) + "\n" for row in rows),
    "all-quoted": partial(delimited, quoting=csv.QUOTE_ALL),
    "all-quoted-tabs": partial(delimited, delimiter="\t", quoting=csv.QUOTE_ALL),
}
JSONS = {
    "json-lines": lambda rows: "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records(rows)),
    "json-array": lambda rows: json.dumps(records(rows)),
    "json-indented": lambda rows: json.dumps(records(rows), indent=2, ensure_ascii=False),
}
# Each with the rows that it makes a reader leave out.
SHAPES = {
    "plain": (lambda rows: rows, {}),
    "title": (lambda rows: [["Çalışma 2, draft"], [], *rows], {"above the header": 1, "empty": 1}),
    "empty-rows": (lambda rows: [*rows[:2], [""] * len(rows[0]), [], *rows[2:]], {"empty": 2}),
    "empty-columns": (lambda rows: [[*row, "", ""] for row in rows], {}),
    "header-again": (lambda rows: [*rows[:2], rows[0], *rows[2:]], {"repeating the header": 1}),
    "upper-case": (lambda rows: [[f" {name.upper()}" for name in rows[0]], *rows[1:]], {}),
    "reversed": (lambda rows: [row[::-1] for row in rows], {}),
    "index-column": (lambda rows: [[str(n - 1) if n else "", *row] for n, row in enumerate(rows)], {}),
    "no-header": (lambda rows: rows[1:], {}),
}
PAIRS = [
    ["premise", "hypothesis", "label"],
    ['"Gel" dedi, sonra gitti.', "Işık söndü; ev karanlık.", "contradiction"],
    ["=2+2 dört eder", "NA", "entailment"],
    ["Çocuk uyuyor", 'Boyu 5" kadar', "neutral"],
]
TASK = [
    ["split", "label", "sentence"],
    ["train", "007", '" Schön , " sagte sie .'],
    ["dev", "NA", "Wir gehen ; ihr bleibt ."],
    ["test", "007", "null"],
]
CORPUS = [["en", "tr"], ['"Yes," I said.', "Evet; öyle."], ["Go", "Git, hadi"], ["Tea", "Çay"]]
CONLLU = "# text = Café opens\n1\tCafé\t_\tNOUN\t_\t_\t2\t_\t_\t_\n2\topens\t_\tverb\t_\t_\t0\t_\t_\t_\n\n"
TABLES = {
    "nli": (PAIRS, data.read_nli),
    "probing": (TASK, data.read_probing_task),
    "parallel": (CORPUS, lambda path: data.read_parallel({"en": path, "tr": path})),
}


def check(kind, path):
    rows, read = TABLES[kind]
    table = read(path)
    assert table[rows[0]].values.tolist() == rows[1:]
    return table.attrs["dropped"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", TABLES)
def test_delimited_layouts(kind, writer, shape, write):
    reshape, dropped = SHAPES[shape]
    path = write("ça va/my file", WRITERS[writer](reshape(TABLES[kind][0])))
    if (kind, shape) == ("parallel", "no-header"):
        with pytest.raises(InputError, match=r"line 1: .* header must name a column for each"):
            check(kind, path)
    else:
        assert check(kind, path) == dropped


@pytest.mark.parametrize("form", BYTES)
@pytest.mark.parametrize("writer", WRITERS | JSONS)
@pytest.mark.parametrize("kind", TABLES)
def test_tables_in_each_byte_form(kind, writer, form, write):
    check(kind, write("table", BYTES[form]((WRITERS | JSONS)[writer](TABLES[kind][0]))))


def workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet()
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = sheet.cell(number, column, value)
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.save(path)
    return path


@pytest.mark.parametrize("kind", TABLES)
def test_parquet_and_workbooks(kind, tmp_path):
    rows = TABLES[kind][0]
    pd.DataFrame(records(rows)).to_parquet(tmp_path / "table")
    assert check(kind, tmp_path / "table") == {}
    assert check(kind, workbook(tmp_path / "book.xlsx", SHAPES["title"][0](rows))) == SHAPES["title"][1]


@pytest.mark.parametrize("form", BYTES)
def test_line_files_in_each_byte_form(form, write):
    def saved(name, text):
        return write(f"Öğle yemeği/{name}", BYTES[form](text))

    corpus = data.read_parallel({"en": write("en", "Nice.\nTea\n"), "de": saved("de", "Schön.\nTee\n")})
    assert corpus.de.tolist() == ["Schön.", "Tee"]
    [sentence] = data.read_treebank(saved("a", CONLLU), saved("b", "(S\n (N Café)\n (V opens))\n"))
    assert (sentence.words, sentence.upos, sentence.spans) == (["Café", "opens"], ["NOUN", "VERB"], {(0, 1)})
    assert load_profile(saved("p.yaml", "extends: quick\nname: öğle\n")).name == "öğle"
    catalog = load_catalog(saved("c.yaml", "lemmas:\n  name: x\n  files: ['iç\\ağaç']\n"))
    from_a_mac = write("Öğle yemeği/" + unicodedata.normalize("NFD", "iç/ağaç"), "")
    assert locate(catalog, catalog.lemmas.files[0])[0].samefile(from_a_mac)


@pytest.mark.parametrize(
    "header", ["Sentence 1,Sentence 2,Gold label", "text_a,text_b,labels", "sentence_A,sentence_B,entailment_judgment"]
)
@pytest.mark.parametrize("labels", ["2 0 1", "2.0 0.0 1.0", "C E N", "CONTRADICTION Entailment neutral"])
def test_other_names_and_labels(header, labels, write):
    rows = [header.split(","), *([*row[:2], label] for row, label in zip(PAIRS[1:], labels.split(), strict=True))]
    check("nli", write("pairs.csv", delimited(rows)))


@pytest.mark.parametrize("form", ["utf-8", "xz", "zip"])
def test_a_name_that_ends_in_gz_does_not_decide_how_a_file_is_read(form, write):
    check("nli", write("pairs.csv.gz", BYTES[form](delimited(PAIRS))))


def test_a_parquet_files_own_class_order_is_followed(tmp_path):
    features = {"label": {"names": ["contradiction", "entailment", "neutral"], "_type": "ClassLabel"}}
    table = pa.Table.from_pylist([record | {"label": n} for n, record in enumerate(records(PAIRS))])
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(about), tmp_path / "pairs")
    check("nli", tmp_path / "pairs")


@pytest.mark.parametrize(
    ("text", "premises"),
    [
        ('"Stop."\tb\tn\nGo, now.\td\te\n', ['"Stop."', "Go, now."]),
        ('"Stop, now."\tb\tn\nGo.\td\te\n', ["Stop, now.", "Go."]),
        ('" Open\tb\tn\nmiddle\tb\tn\nclose "\td\te\n', ['" Open', "middle", 'close "']),
        ('"Two\nlines"\tb\tn\n', ["Two\nlines"]),
        ('"Gel" dedi,b,n\nBoyu 5",d,e\n', ['"Gel" dedi', 'Boyu 5"']),
        ("a, b, c;d;n\ne, f, g;h;e\n", ["a, b, c", "e, f, g"]),
        ("sep=;\npremise;hypothesis;label\na, b;c;n\n", ["a, b"]),
        ("[laughs] Yes\tb\tn\n", ["[laughs] Yes"]),
        ("{sic} Yes\tb\tn\n", ["{sic} Yes"]),
        ("a\tb\tn\n\ufeffc\td\te\n", ["a", "c"]),
        ("a\tb\tn\r\ufeffc\td\te\r", ["a", "c"]),
        ("BZh is no bzip2 file\tb\tn\n", ["BZh is no bzip2 file"]),
    ],
)
def test_quotes_and_separators_in_the_text(text, premises, write):
    assert data.read_nli(write("pairs", text)).premise.tolist() == premises


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("nli", "a,b,n\npremise,hypothesis,label\nc,d,e\n", "line 1: a full row stands above the header in line 2"),
        ("nli", "premise,hypothesis,label,Label\na,b,n,e\n", "line 1: two columns are called 'label'"),
        ("nli", "premise,hypothesis,label\nYes, I do,b,n\n", "line 2: 4 fields instead of 3"),
        ("nli", 'premise,hypothesis,label\n"Yes, I do,b,n\nc,d,e\n', "line 2: bad CSV quoting"),
        ("nli", '" Open\tb\tn\nbroken\nclose "\td\te\n', "line 2: 1 fields instead of 3"),
        ("nli", "a\tb\t1\nc\td\t3\n", "line 2: unknown label '3'"),
        ("nli", "premise,hypothesis,label,label_text\na,b,0,contradiction\n", "line 2: .* another order"),
        ("nli", "premise,hypothesis,label\n#NAME?,b,0\n", "line 2: .* ran it as a formula"),
        ("nli", '[{"premise": "a", "hypothesis": "b", "label": 0},\n', "never closed"),
        ("nli", '{"premise": {"0": "a"}, "hypothesis": {"0": "b"}, "label": {"0": 0}}', "one record for each row"),
        ("nli", '{"premise": "\\ud83d", "hypothesis": "b", "label": 0}', "line 1: the premise is"),
        ("nli", "a\tb\tn\n".encode("utf-16-le"), "line 1: .*UTF-16 with no byte order mark"),
        ("nli", zipped(b"a\tb\tn\n", b"c\td\te\n"), "the zip holds 2 files"),
        ("nli", zipped(b"a\tb\tn\n")[:-9], "cut short"),
        ("nli", bz2.compress(b"a\tb\tn\n")[:-9] + bytes(9), "cut short or damaged"),
        ("nli", b"PAR1" + bytes(20), "cut short"),
        ("probing", "tr,a,Yes , we go\n", "line 1: 4 fields instead of 3"),
        ("probing", "split,label,sentence,,\ntr,a,Yes , we go,\n", "line 2: 4 fields instead of 3"),
        ("probing", "tr\tPast\tx\nte\tPAST\ty\n", "differ only in case"),
        ("probing", "split,label,sentence\ntrian,a,x\n", "line 2: unknown split 'trian'. Did you mean 'train'"),
        ("probing", "label,sentence\na,x\n", "line 2: no split"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(kind, content, message, write):
    with pytest.raises(InputError, match=message):
        TABLES[kind][1](write("table", content))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("probing: {classifier: {weight_decay: [0,001]}}", "no comma"),
        ("decoding:\n  length_penalty: 0,6", "no comma"),
        ("seeds: [010]", "cannot be '010'"),
        ("corpus:\n\ttrain: 5", "indent by spaces"),
        ("Seeds: [1]", "Did you mean 'seeds'"),
    ],
)
def test_profiles_typed_in_other_ways(line, message, write):
    with pytest.raises(InputError, match=f"line [23]: .*{message}"):
        load_profile(write("p.yaml", f"extends: quick\n{line}\n"))


def test_a_treebank_that_went_through_a_spreadsheet(write):
    with pytest.raises(InputError, match=r"line 2: .*A spreadsheet has quoted it"):
        data.read_treebank(write("a", CONLLU.replace("1\tCafé", '1\t""""')))


def test_a_code_page_is_never_guessed_but_can_be_named(write):
    pairs = write("pairs", delimited(PAIRS).encode("cp1254"))
    with pytest.raises(InputError, match=r"pairs, line 2: this is not UTF-8 text .* name its code page"):
        data.read_nli(pairs)
    assert data.read_nli(pairs, encoding="cp1254").values.tolist() == PAIRS[1:]
    assert (
        data.read_probing_task(write("t", delimited(TASK).encode("cp1252")), encoding="cp1252").values.tolist()
        == TASK[1:]
    )
    assert data.read_treebank(write("c", CONLLU.encode("mac-roman")), encoding="mac-roman")[0].words[0] == "Café"
    files = {"en": write("en", "café\n"), "cs": write("cs", "Čaj\n".encode("cp1250"))}
    assert data.read_parallel(files, encoding={"cs": "cp1250"}).values.tolist() == [["café", "Čaj"]]
    with pytest.raises(InputError, match="no encoding 'ansi-ish'"):
        data.read_nli(pairs, encoding="ansi-ish")


def test_a_study_takes_code_pages_and_tables_from_its_catalog_and_counts_what_it_skips(write, tmp_path):
    write("eski/train.csv", delimited([["Başlık"], *PAIRS, []], delimiter=";").encode("cp1254"))
    write("test.tsv", "x\ty\tn\nz\ty\t-\n")
    write("eski/both.csv", delimited([["Derlem"], *CORPUS]).encode("cp1254"))
    catalog = {
        "encodings": {"eski/*": "cp1254"},
        "nli": [{"name": "Mine", "translated": {"train": "eski/train.csv", "test": "test.tsv"}}],
        "parallel": {"name": "Mine", "corpora": [{"en": "eski/both.csv", "tr": "eski/both.csv"}]},
    }
    changes = "scenarios={languages: [tr], targets: null, rotations: null}; corpus={dev: 1, test: 1}; compute.workers=1"
    study = studies.load("quick", write("mine.yaml", json.dumps(catalog)), changes, tmp_path / "store")
    counts = studies.nli_splits(study)[["used", "no_gold_label", "rows_skipped"]]
    assert counts.values.tolist() == [[3, 0, "1 above the header, 1 empty"], [1, 1, ""]]
    assert sorted(studies.corpus_splits(study)[["en", "tr"]].values.tolist()) == CORPUS[1:]
    assert studies.intersection(study)[["lines", "empty", "used"]].values.tolist() == [[4, 1, 3]]


@pytest.fixture
def sheet(tmp_path):
    """One rater's exported sheet, filled in, with only the columns that version 0.1.0 had."""
    english = pd.DataFrame([["=A1, he said", f"-h{n}", row[2]] for n, row in enumerate(PAIRS[1:])], columns=PAIRS[0])
    turkish = pd.DataFrame([["@Çay", row[0], row[2]] for row in PAIRS[1:]], columns=PAIRS[0])
    [path] = nli.export_sheets(nli.assign_raters(nli.sample_sets(english, turkish, 1, "dev"), 1, 1), tmp_path)
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    answers = [["5", ""], ["4,0", "Neutral"], ["3.0", "c"], ["", ""]]
    return [header[:7], *([*row[:5], *answer] for row, answer in zip(rows, answers, strict=True))]


def check_ratings(folder):
    ratings = nli.read_ratings(folder)
    assert ratings.score.fillna(0).tolist() == [5, 4, 3, 0]
    assert ratings.label.tolist() == [None, "neutral", "contradiction", None]
    assert set(ratings.premise_en) == {"=A1, he said"}
    return ratings.attrs["dropped"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("writer", [*WRITERS, "xlsx"])
def test_rating_sheets_in_each_layout(sheet, writer, shape, write, tmp_path):
    rows = SHAPES[shape][0](sheet)
    if writer != "xlsx":
        write("rater-1.csv", WRITERS[writer](rows))
    else:
        workbook(tmp_path / "Rater-1.xlsx", [[5 if cell == "5" else cell for cell in row] for row in rows])
        write("~$Rater-1.xlsx", "Excel's lock")
    if (writer, shape) == ("xlsx", "no-header"):
        with pytest.raises(InputError, match="2 of its sheets could be the table"):
            check_ratings(tmp_path)
    else:
        assert check_ratings(tmp_path) == SHAPES[shape][1]


@pytest.mark.parametrize("form", [*BYTES, "cp1254"])
def test_rating_sheets_in_each_byte_form(sheet, form, write, tmp_path):
    text = delimited([*sheet[:-1], sheet[-1][:-2]], delimiter=";")  # Excel may leave a row's empty end off
    write("rater-1.csv", BYTES[form](text) if form in BYTES else text.encode(form))
    check_ratings(tmp_path)


def test_a_sheet_sorted_without_its_ids_is_refused(sheet, write, tmp_path):
    sheet[2][0], sheet[3][0] = sheet[3][0], sheet[2][0]
    write("rater-1.csv", delimited(sheet))
    with pytest.raises(InputError, match=r"line 3: .* beside another item's sentences"):
        nli.read_ratings(tmp_path)


def test_formulas_stay_text_in_a_workbook_and_come_back_unchanged(sheet, tmp_path):
    plan = nli.read_ratings(tmp_path).drop(columns=["score", "label"])
    [path] = nli.export_sheets(plan, tmp_path, "xlsx")
    book = openpyxl.load_workbook(path)
    cells = book.active
    assert [[cell.value or "" for cell in row[1:5]] for row in cells[2:5]] == plan[sheet[0][1:5]].values.tolist()
    assert {cell.data_type for row in cells for cell in row if cell.value} == {"s"}
    for row, answers in zip(cells[2:5], sheet[1:], strict=True):
        row[5].value, row[6].value = answers[-2:]
    book.save(path)
    check_ratings(tmp_path)
