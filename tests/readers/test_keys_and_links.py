import io
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

from rulemine.readers.read import read_graph
from rulemine.readers.records.facts import read_records
from rulemine.readers.records.table import ForeignKey, RecordTable
from rulemine.readers.settings import ReadSettings
from tests.graphs import triples
from tests.readers.examples import facts_of, refusal

MUSIC = {
    "Artist": "ArtistId,Name\n1,Ivy\n2,Max\n",
    "Album": "AlbumId,Title,ArtistId\n1,Dawn,2\n2,Dusk,2\n3,Noon,1\n",
    "Track": "TrackId,Name,AlbumId,Plays,Price\n1,Up,1,3,0.990\n2,Down,1,1,0.99\n3,Out,3.0,2,2\n",
    "Playlist": "PlaylistId,Name\n1,Gym\n2,Car\n",
    "PlaylistTrack": "PlaylistId,TrackId\n1,3\n2,3\n2,1\n",
}


@pytest.fixture
def folder(write):
    def folder(**tables):
        paths = [write(text, f"in/{name}.csv") for name, text in tables.items()]
        return paths[0].parent

    return folder


def keys_of(source, **options):
    return {t.name: "+".join(t.key) for t in read_graph(source, **options).schema.tables}


def links_of(source, **options):
    tables = read_graph(source, **options).schema.tables
    return {f"{t.name}.{c.name}={c.target}" for t in tables for c in t.columns if c.target}


def notices_of(source, **options):
    return " ".join(read_graph(source, **options).source.notices)


def declared(name, text, database="db", **about):
    frame = pd.read_csv(io.StringIO(text), dtype="str")
    return RecordTable(name, f"{database}, table {name!r}", pa.Table.from_pandas(frame), **about)


def declared_facts(*tables):
    facts = read_records(tables, ReadSettings()).facts
    return set(zip(*(column.to_pylist() for column in facts.columns), strict=True))


def test_tables_become_a_typed_graph_with_no_option(folder):
    graph = read_graph(folder(**MUSIC))
    assert facts_of(graph) >= set(
        triples(
            "Track:3 AlbumId Album:3, Track:1 Plays 3, Track:1 Price 0.99, Track:2 Price 0.99, "
            "Album:1 Title Dawn, Artist:1 Artist.Name Ivy, Playlist:2 PlaylistTrack Track:1"
        )
    )
    track, three = graph.entities.number("Track:3"), graph.entities.number("3")
    assert (graph.types[track], graph.entities.labels[track]) == ("Track", "Out")
    assert graph.literals.tolist() == graph.types.isna().tolist() and graph.literals[three]
    others = set(range(len(graph.relations))) - graph.record_columns
    assert graph.relations.ids[[*others]].tolist() == ["PlaylistTrack"]
    assert not graph.source.notices


def test_every_form_of_the_tables_gives_the_same_facts(folder, tmp_path):
    frames = {name: pd.read_csv(io.StringIO(text)) for name, text in MUSIC.items()}
    for kind in ("parquet", "books"):
        (tmp_path / kind).mkdir()
    with pd.ExcelWriter(tmp_path / "music.xlsx") as book:
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name, index=False)
            frame.to_excel(tmp_path / f"books/{name}.xlsx")
            frame.to_parquet(tmp_path / f"parquet/{name}.parquet")
    for source in (frames, tmp_path / "music.xlsx", tmp_path / "parquet", tmp_path / "books"):
        assert facts_of(source) == facts_of(folder(**MUSIC))


@pytest.mark.parametrize("header", ["", "subject,relation,object\n"])
def test_a_list_of_facts_beside_records_stays_one(folder, header):
    source = folder(**MUSIC, more=f"{header}Artist:1,knows,Artist:2\nArtist:2,knows,Artist:1\n")
    assert ("Artist:1", "knows", "Artist:2") in facts_of(source)


@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("people", "Name,ID,a,b\nIvy,7,x,y\nMax,9,x,y\n", "ID"),
        ("people", "Name,person_no,a,b\nIvy,7,x,y\nMax,9,x,y\n", "person_no"),
        ("genres", "Name,GenreId\nPop,7\nJazz,9\n", "GenreId"),
        ("cities", "Size,City,a,b\n7,Lima,x,y\n90,Oslo,x,y\n", "City"),
        ("stock", "Item,a,b,c\nK-1,x,y,z\nK-7,x,y,z\n", "Item"),
        ("stock", "id,a,b,c\n1,x,y,z\n2,x,y,z\n2,x,y,z\n", "id"),
        ("stock", "id,a,b,c\n1,x,y,z\n1,w,y,z\n", ""),
        ("stock", "Weight,a,b,c\n170,x,y,z\n12,x,y,z\n", ""),
        ("sales", "Town,Sales,a,b\nLima,10,x,y\nLima,11,x,y\n", ""),
        ("contacts", "Name,PhoneNumber,ZipCode,a\nIvy,555,123,x\nMax,556,124,x\n", ""),
        ("gdp", "Land,2019,2020,2021\nPeru,1,2,3\nMali,4,5,6\n", ""),
    ],
)
def test_a_key_is_guessed_from_names_and_values(write, name, text, key):
    assert keys_of(write(text, f"{name}.csv")) == {name: key}


def test_an_unclear_key_stops_and_names_an_option_that_works(write):
    path = write("Day,CardId,TillId,Sum\nMon,4,7,1\nMon,5,8,1\n", "sales.csv")
    assert "--key sales.CardId" in refusal(path)
    assert keys_of(path, key="sales.CardId") == {"sales": "CardId"}
    assert ("sales:4+7", "TillId", "7") in facts_of(path, key="CardId+TillId")


def test_an_id_that_repeats_stops_the_reading_if_links_depend_on_it(folder):
    shops = "id,City\n" + "".join(f"{n},c{n}\n" for n in range(20)) + "3,Lima\n"
    source = folder(shops=shops, sales="id,shop_id,a,b\n1,3,x,y\n")
    assert "line 22: 'id' looks like the key but repeats '3'" in refusal(source)
    assert links_of(source, key="shops.id") == {"sales.shop_id=shops"}


def test_the_order_of_keys_changes_nothing(folder):
    source, keys = folder(**MUSIC), ["ArtistId", "AlbumId", "TrackId", "PlaylistId"]
    for given in (keys, keys[::-1], keys[:1]):
        assert facts_of(source, key=given) == facts_of(source)
    assert "Did you mean 'AlbumId'" in refusal(source, key="AlbunId")


def test_headerless_rows_of_four_cells_are_not_records(write):
    assert "--columns" in refusal(write("ivy,knows,max,2020\nmax,likes,al,2021\n"))
    assert "--columns" in refusal(write("ivy,knows,max,wiki\nmax,knows,al,news\n"))


def test_an_edge_list_read_by_its_source_links_to_itself(write):
    path = write("source,target\nivy,max\nivy,al\nmax,bo\n")
    assert facts_of(path, key="source") == set(
        triples("ivy target max, ivy target al, max target bo")
    )


@pytest.mark.parametrize(
    ("column", "is_link"),
    [
        *((name, True) for name in ("RatingId", "rating_id", "id_rating", "LastRatingID")),
        *((name, False) for name in ("Ratings", "num_ratings", "Rating", "Stars")),
    ],
)
def test_small_numbers_link_only_by_the_name_of_an_id(folder, column, is_link):
    ratings = "id,Text\n" + "".join(f"{n},t\n" for n in range(1, 30))
    source = folder(ratings=ratings, films=f"id,{column},a,b\n1,2,x,y\n2,5,x,y\n3,2,x,y\n")
    assert links_of(source) == ({f"films.{column}=ratings"} if is_link else set())


def test_an_unclear_link_is_suggested_and_can_be_given(folder):
    source = folder(staff="id,Name,ReportsTo,Desk\n1,Ivy,,a\n2,Max,1,a\n3,Al,1,b\n")
    assert "--link staff.ReportsTo=TABLE" in notices_of(source)
    assert ("staff:2", "ReportsTo", "staff:1") in facts_of(source, link="staff.ReportsTo=staff")
    assert "Did you mean 'staff'" in refusal(source, link="staff.ReportsTo=staf")
    assert "links nothing" in refusal(source, link="staff.Desk=staff")


def test_a_dangling_reference_is_reported_and_is_still_a_record(folder):
    sales = "id,shop_id,a,b\n" + "".join(f"{n},1,x,y\n" for n in range(20))
    source = folder(shops="id,City\n1,Lima\n", sales=sales + "20,9,x,y\n21,NULL,x,y\n")
    graph = read_graph(source)
    assert graph.types[graph.entities.number("shops:9")] == "shops"
    assert "1 cell of 'sales.shop_id', such as '9'" in notices_of(source)
    assert not any("NULL" in name for name in graph.entities.ids)


def test_tables_with_the_same_key_describe_the_same_records(folder):
    source = folder(shops="ShopId,City\n1,Lima\n2,Oslo\n", rents="ShopId,Rent\n2,70\n")
    assert facts_of(source) == set(triples("shops:1 City Lima, shops:2 City Oslo, shops:2 Rent 70"))


def test_no_record_has_the_name_of_a_value_or_of_another_record(write):
    path = write("id,Seat,Note,a\nA1,A2,t:A1,x\nA2,B7,,x\n", "t.csv")
    assert facts_of(path) >= set(triples("t::A1 Seat A2, t::A1 Note t:A1"))
    path = write("a,b,c\nx+y,z,1\nx,y+z,2\n", "t.csv")
    assert len({subject for subject, _, _ in facts_of(path, key="a+b")}) == 2


def test_a_record_is_shown_by_its_first_and_last_name_before_its_title(write):
    graph = read_graph(write("id,Title,First Name,last_name\n1,Chef,Ivy,Ek\n2,Cook,,Roe\n"))
    assert graph.entities.labels[~graph.literals].tolist() == ["Ivy Ek", "Roe"]


def test_files_that_differ_only_in_a_date_are_one_table(folder):
    source = folder(sales_2024_jan="id,a,b,c\n1,x,y,z\n", sales_2024_feb="b,id,c,A\nv,2,w,u\n")
    assert facts_of(source) >= set(triples("sales:1 A x, sales:2 A u, sales:1 c z"))


def test_records_in_a_held_out_part_are_refused(folder):
    source = folder(train="id,a,b,c\n1,x,y,z\n", test="id,a,b,c\n2,x,y,z\n")
    assert "test.csv holds records" in refusal(source)


def test_binary_columns_empty_tables_and_units_are_left_out(folder):
    frame = pd.DataFrame({"id": [1], "Photo": [b"\xff\xd8"], "a": "x", "b": [b"text"]})
    graph = read_graph({"pets": frame, "vets": pd.DataFrame(columns=["id", "Name"])})
    assert facts_of(graph) == set(triples("pets:1 a x, pets:1 b text"))
    assert graph.schema.left_out == ("pets.Photo (binary)", "vets (no rows)")
    source = folder(pets="id,Kind,Mass,Cost\n,,kg,(EUR)\n1,cat,4,20\n2,dog,9,30\n")
    assert keys_of(source) == {"pets": "id"} and "row of units" in notices_of(source)


@pytest.mark.parametrize(
    ("name", "gone"),
    [
        ("Plays", {"Plays"}),
        ("track.name", {"Track.Name"}),
        ("Name", {"Track.Name", "Artist.Name", "Playlist.Name"}),
        ("AlbumId", {"AlbumId"}),
        ("PlaylistTrack", {"PlaylistTrack"}),
    ],
)
def test_exclude_leaves_out_a_column_or_a_table_and_nothing_else(folder, name, gone):
    source = folder(**MUSIC)
    assert facts_of(source, exclude=name) == {f for f in facts_of(source) if f[1] not in gone}


def test_an_excluded_column_is_neither_key_nor_label(write):
    graph = read_graph(
        write("Card,Name,a,b\nX1,Ivy,x,y\nX2,Max,x,y\n", "t.csv"), exclude=["Card", "Name"]
    )
    assert graph.entities.labels.tolist() == ["t:1", "t:2", "x", "y"]


def test_exclude_leaves_out_a_relation_of_any_graph():
    facts = triples("ivy knows max, ivy plays oboe")
    for source in (facts, read_graph(facts)):
        graph = read_graph(source, exclude="plays")
        assert facts_of(graph) == {facts[0]} and len(graph.entities) == 2
    assert "Did you mean 'plays'" in refusal(facts, exclude="play")


def test_declared_links_may_be_composite_or_go_to_another_unique_column():
    rooms = declared("rooms", "floor,door,tag\n1,2,red\n2,1,blue\n", key=("floor", "door"))
    links = (
        ForeignKey(("d", "f"), "rooms", ("door", "floor")),
        ForeignKey(("t",), "rooms", ("tag",)),
    )
    stays = declared(
        "stays", "n,d,f,t,x\n1,2,1,blue,a\n2,,,pink,a\n", key=("n",), foreign_keys=links
    )
    assert declared_facts(rooms, stays) >= set(
        triples(
            "stays:1 f+d rooms:1+2, stays:1 t rooms:2+1, stays:2 t rooms:tag=pink, rooms:1+2 door 2"
        )
    )


def test_a_foreign_key_stays_within_its_database():
    boss = ForeignKey(("boss",), "staff", ("id",))
    both = (
        declared("staff", "id,boss\n1,2\n2,\n", d, key=("id",), foreign_keys=(boss,)) for d in "ab"
    )
    expected = {(f"{t}:1", f"{t}.boss", f"{t}:2") for t in ("staff", "staff (2)")}
    assert declared_facts(*both) == expected


def test_chinook_as_files_has_the_links_of_its_schema(shared, tmp_path):
    database = shared / "tables/chinook.sqlite"
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        for name in keys_of(database):
            frame = pd.read_sql(f"SELECT * FROM {name}", connection)
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
    unnamed = {"Customer.SupportRepId=Employee", "Employee.ReportsTo=Employee"}
    assert links_of(tmp_path) == links_of(database) - unnamed
    cells = read_graph(tmp_path).to_frame().set_index(["relation", "subject"])["object"]
    for link, theirs, ours, count in [
        ("CustomerId", "Customer.Country", "BillingCountry", 412),
        ("TrackId", "Track.UnitPrice", "InvoiceLine.UnitPrice", 2240),
    ]:
        assert (cells[link].map(cells[theirs]) == cells[ours]).sum() == count


def test_a_second_id_is_no_link(folder):
    rows = "".join(f"p{n},p{n or 'x'},p{n // 2},x\n" for n in range(20))
    assert links_of(folder(people="id,WebId,Mentor,a\n" + rows)) == {"people.Mentor=people"}


@pytest.mark.parametrize(("rows", "links"), [(4, set()), (12, {"trips.Title=lines"})])
def test_a_link_by_names_alone_needs_enough_cells(folder, rows, links):
    trips = "".join(f"{n},{('Local', 'Fast')[n % 2]},x,y\n" for n in range(rows))
    source = folder(lines="Line,Fare\nLocal,1\nFast,2\n", trips="id,Title,a,b\n" + trips)
    assert links_of(source) == links


def test_a_link_reaches_a_table_by_its_id_when_another_key_is_given(folder):
    source = folder(shops="ShopId,Name\n1,Up\n2,Out\n", sales="id,ShopId,At,a\n1,2,1,x\n")
    facts = facts_of(source, key="shops.Name", link="sales.At=shops")
    assert facts >= set(triples("sales:1 sales.ShopId Out, sales:1 At Up"))


def test_a_link_that_would_fail_is_not_suggested(folder):
    source = folder(shops="ShopId,Name\n1,Up\n2,Out\n", sales="id,ShopId,a,b\n1,7,x,y\n")
    assert "--key shops.COLUMN" in notices_of(source) and "--link" not in notices_of(source)


def test_a_bare_key_stays_a_link_where_it_repeats(folder):
    source = folder(orders="OrderNo,Day\n1,Mon\n", lines="OrderNo,Item,Count\n1,tea,2\n1,jam,3\n")
    assert keys_of(source, key="OrderNo") == {"orders": "OrderNo", "lines": ""}
    assert facts_of(source, key="OrderNo") == facts_of(source)


def test_names_are_labels_and_not_placeholders(write):
    graph = read_graph(write("id,nameFirst,nameLast,a\n1,Nat,Blank,x\n2,Nat,Ek,x\n3,Al,Blank,x\n"))
    assert "Nat Blank" in graph.entities.labels and not graph.source.notices


def test_a_table_named_test_is_named_as_the_cause(folder):
    source = folder(pupils="id,a,b,c\n1,x,y,z\n", test="id,d,e,f\n1,x,y,z\n")
    assert "'test.csv' is named like a held-out part" in refusal(source)
    assert {*keys_of(sorted(source.iterdir()))} == {"pupils", "test"}


def test_padded_text_in_a_database_equals_the_plain_text(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, Land VARCHAR(9));"
            "INSERT INTO t VALUES (1, 'Norway  '), (2, 'Norway');"
        )
    assert facts_of(tmp_path / "t.db") == set(triples("t:1 Land Norway, t:2 Land Norway"))
