//! The schemas against what is really sent.

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{Change, Problem};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, OpenApi, ToSchema};

use crate::models::TicketSort;
use crate::server::Server;
use crate::support::paginator;
use crate::support::sqlite::{Conn, run};

/// Stricter than a validator: it also refuses a field that the schema does not describe.
pub fn conforms(root: &Value, schema: &Value, value: &Value) -> bool {
    if let Some(reference) = schema["$ref"].as_str() {
        return conforms(root, root.pointer(&reference[1..]).expect(reference), value);
    }
    if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        return choices.iter().any(|choice| conforms(root, choice, value));
    }
    let has_type = |name: &str| schema["type"] == name || list(&schema["type"]).contains(&name.into());
    match value {
        _ if schema["type"].is_null() => !schema.is_null(),
        Value::Null => has_type("null"),
        Value::Bool(_) => has_type("boolean"),
        Value::Number(_) => has_type("integer"),
        Value::String(_) => {
            has_type("string")
                && schema.get("enum").is_none_or(|names| list(names).contains(value))
                && schema.get("const").is_none_or(|name| name == value)
        }
        Value::Array(items) => {
            has_type("array") && items.iter().all(|item| conforms(root, &schema["items"], item))
        }
        Value::Object(fields) => {
            list(&schema["required"]).iter().all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(|(name, field)| conforms(root, &schema["properties"][name], field))
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn names(parameters: &Value) -> Vec<&str> {
    list(parameters).iter().map(|parameter| parameter["name"].as_str().unwrap()).collect()
}

pub fn assert_references_resolve(document: &Value) {
    for after in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = after.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn the_example_app_answers_as_its_document_says() {
    let server = Server::example();
    let document = server.get("/openapi.json").json;
    assert_references_resolve(&document);
    for (path, target) in [
        ("/tickets", "/tickets?sort=priority&around=1"),
        ("/tickets", "/tickets?search=nothing"),
        ("/tickets", "/tickets?limit=x"),
        ("/tickets/numbered", "/tickets/numbered"),
        ("/tickets/new", "/tickets/new"),
        ("/sync", "/sync"),
        ("/changes", "/changes"),
        ("/sync/{resource}", "/sync/tickets"),
    ] {
        let reply = server.get(target);
        let response =
            &document["paths"][path]["get"]["responses"][if reply.status == 200 { "200" } else { "4XX" }];
        let schema = &response["content"][reply.headers["content-type"].to_str().unwrap()]["schema"];
        assert!(conforms(&document, schema, &reply.json), "{target}");
        assert!(!conforms(&document, schema, &json!({})), "{target}");
    }
    // Without rows, no row's schema would have been checked.
    assert!(!server.get("/tickets?sort=priority&around=1").ids().is_empty());
    assert!(!server.get("/tickets/numbered").ids().is_empty());

    let parameters = |path: &str| &document["paths"][path]["get"]["parameters"];
    assert_eq!(
        names(parameters("/tickets")),
        ["cursor", "limit", "sort", "open", "search", "around", "order_by"]
    );
    assert_eq!(
        names(parameters("/tickets/numbered")),
        ["page", "limit", "sort", "open", "search", "order_by"]
    );
    assert_eq!(
        names(parameters("/sync/{resource}")),
        ["resource", "cursor", "limit", "can_replace", "acknowledge", "only_resources", "with_totals"]
    );
    assert!(
        list(parameters("/tickets")).iter().all(|each| each["in"] == "query" && each["required"] == false)
    );
    assert_eq!(parameters("/tickets")[2]["schema"]["enum"], json!(["default", "priority", "title"]));
}

diesel::table! {
    notes { id -> BigInt, mood -> Text, edited -> Timestamp, gone -> Bool }
}

#[derive(Queryable, Selectable, Serialize, Paginate)]
struct Note {
    #[tiebreak]
    id: i64,
    mood: String,
    #[sync(updated_at)]
    edited: chrono::NaiveDateTime,
    #[soft_delete]
    gone: bool,
}

/// What a client sees of a note. It refers to another schema, which has to be collected too.
#[derive(Serialize, JsonSchema, ToSchema)]
struct View {
    mood: Mood,
}

#[derive(Serialize, JsonSchema, ToSchema)]
struct Mood(String);

#[derive(JsonSchema, ToSchema)]
#[allow(dead_code)]
struct Everything {
    page: Page<View>,
    numbered: NumberedPage<View>,
    batch: SyncBatch<View, i64, String>,
    change: Change<View, i64, String>,
    problem: Problem,
    token: Token,
    totals: Vec<Total>,
    sort: TicketSort,
    page_request: PageRequest,
    numbered_request: NumberedRequest,
    sync_request: SyncRequest,
}

/// Real values, with every optional field set.
fn everything() -> Value {
    let conn = &mut Conn::establish(":memory:").unwrap();
    run(
        conn,
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, mood TEXT, edited TIMESTAMP, gone BOOLEAN);
         INSERT INTO notes VALUES (1, 'calm', '2024-03-01 10:00:00', 0), (2, 'calm', '2024-03-01 10:00:00', 1)",
    );
    let view = |note: Note| View { mood: Mood(note.mood) };
    let listing =
        notes::table.paginate::<Note>(&paginator(), &PageRequest::default()).total(CountMode::Exact);
    let mut page = listing.load(conn).unwrap().map(view);
    (page.restarted, page.truncated, page.next_cursor) = (true, true, page.last_cursor().ok());
    let numbered =
        notes::table.paginate_numbered::<Note>(&NumberedRequest::default()).total(CountMode::Exact);
    let mut batch = Note::changes(&paginator(), &SyncRequest::default()).load(conn).unwrap().map(view);
    batch.held_back = true;
    json!({
        "page": page,
        "numbered": numbered.load(conn).unwrap().map(view),
        "batch": batch,
        "change": batch.changes[0],
        "problem": Problem::from(&"colour".parse::<TicketSort>().unwrap_err()),
        "token": batch.cursor,
        "totals": [Total::Exact(1), Total::MoreThan(1), Total::Estimate(1)],
        "sort": TicketSort::Priority,
        "page_request": { "cursor": "a", "limit": 1 },
        "numbered_request": { "page": 1, "limit": 1 },
        "sync_request": {},
    })
}

fn assert_describes_everything(root: &Value, schema: &Value) {
    assert_references_resolve(root);
    assert!(conforms(root, schema, &everything()), "{root:#}");
    for (pointer, wrong) in [
        ("/sort", json!("colour")),
        ("/page/items/0/mood", json!(1)),
        ("/page/total/kind", json!("roughly")),
        ("/numbered/items/0", json!({})),
        ("/batch/changes/0/data/mood", json!(1)),
        ("/batch/cursor", Value::Null),
    ] {
        let mut value = everything();
        *value.pointer_mut(pointer).unwrap() = wrong;
        assert!(!conforms(root, schema, &value), "{pointer}");
    }
}

#[test]
fn json_schemas_describe_every_field() {
    for settings in [SchemaSettings::default().for_serialize(), SchemaSettings::default().for_deserialize()] {
        let root = settings.into_generator().into_root_schema_for::<Everything>().to_value();
        let mut everything = everything();
        everything["sync_request"] = json!({
            "cursor": null, "limit": null, "can_replace": null,
            "acknowledge": null, "only_resources": null, "with_totals": null,
        });
        assert!(conforms(&root, &root, &everything), "{root:#}");
    }
    let root = schemars::schema_for!(Everything).to_value();
    assert_describes_everything(&root, &root);
    assert_eq!(root["$defs"]["TicketSort"]["enum"], json!(["default", "priority", "title"]));
}

#[test]
fn openapi_schemas_describe_every_field() {
    #[derive(OpenApi)]
    #[openapi(components(schemas(Everything)))]
    struct Document;

    let root = json!(Document::openapi());
    assert_describes_everything(&root, &root["components"]["schemas"]["Everything"]);
}

/// chrono's and uuid's types have no `ToSchema`, and must not be asked for one.
#[test]
fn openapi_takes_a_models_own_batch_and_a_sort_among_other_parameters() {
    #[derive(Queryable, Selectable, ToSchema, Paginate)]
    #[diesel(table_name = notes)]
    #[allow(dead_code)]
    struct Dated {
        #[tiebreak]
        id: i64,
        #[sync(updated_at)]
        edited: chrono::NaiveDateTime,
    }

    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    #[allow(dead_code)]
    struct Options {
        #[param(inline)]
        order: Option<TicketSort>,
    }

    #[utoipa::path(get, path = "/", params(Options), responses((status = OK, body = SyncBatch<Dated>)))]
    #[allow(dead_code)]
    fn pull() {}

    #[derive(OpenApi)]
    #[openapi(paths(pull))]
    struct Document;

    let root = json!(Document::openapi());
    assert_references_resolve(&root);
    let batch = |id: Value| json!({ "changes": [{ "id": 1, "deleted": false, "data": { "id": id, "edited": "" } }], "cursor": "", "has_more": false });
    let schema = &root["components"]["schemas"]["SyncBatch_Dated"];
    assert!(conforms(&root, schema, &batch(json!(1))) && !conforms(&root, schema, &batch(json!("1"))));
    let order = &root["paths"]["/"]["get"]["parameters"][0]["schema"];
    assert!(conforms(&root, order, &json!("title")) && !conforms(&root, order, &json!("colour")));
}
