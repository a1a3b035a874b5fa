from driftmend.core.objects.live import Live
from driftmend.kube.store import Store
from tests.support.pure import thing


def at(version):
    manifest = thing("ConfigMap", "a")
    manifest["metadata"]["resourceVersion"] = str(version)
    return Live(manifest)


def holding(live, version):
    store = Store(lambda old, new: None)
    store.replace([live], str(version))
    return store


def test_a_late_event_does_not_bring_back_what_we_deleted():
    store = holding(at(5), 5)
    store.learn(at(7))
    store.learn_gone(at(7))
    store.changed(at(7))
    assert store.objects == {}


def test_a_false_404_hides_an_object_only_until_it_is_seen_again():
    for sighting in (Store.learn, Store.changed):
        store = holding(at(5), 9)
        store.learn_gone(at(5))
        sighting(store, seen := at(5 if sighting is Store.learn else 10))
        assert list(store.objects.values()) == [seen]


def test_a_server_restored_from_a_backup_overrules_our_own_writes():
    store = holding(at(50), 50)
    store.learn(at(60))
    store.replace([restored := at(20)], "30")
    assert list(store.objects.values()) == [restored]


def test_an_answer_restores_a_status_field_that_an_older_watch_left_out():
    store = holding(at(5), 5)
    store.changed(at(7))
    store.learn(whole := Live(at(7).manifest | {"status": {"pending": []}}))
    store.learn(Live(whole.manifest))
    store.changed(at(7))
    assert list(store.objects.values()) == [whole]
