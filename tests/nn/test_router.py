import torch

from vidtell.nn.router import Router


def near(centre, cosine, seed):
    """A unit vector at about this cosine from `centre`."""
    noise = torch.randn(centre.shape, generator=torch.Generator().manual_seed(seed))
    return Router.embed([cosine * centre + (1 - cosine**2) ** 0.5 * Router.embed([noise])])


def test_a_subject_of_several_clips_reaches_further_than_a_lone_one():
    subject, lone, unrelated = torch.eye(3, 2000).split(1)
    router = Router(2000)
    router.add(torch.cat([lone, *(near(subject, 0.7, seed) for seed in range(4))]))
    again = Router(2000)
    again.load_state_dict(router.state_dict())
    clips = [near(subject, 0.7, 9), lone, near(lone, 0.9, 9), near(lone, 0.5, 9), unrelated]
    assert again(torch.cat(clips)).tolist() == [True, True, True, False, False]
    assert again.same_scene(torch.cat(clips)).tolist() == [False, True, True, False, False]
